// The weights that torch.ao.quantization packs into objects of PyTorch's C++ classes.
#include "formats/torch/file.h"

#include "formats/readers.h"

// torch.save wraps the state of such an object with the name of its class. TorchScript does not.
static const Pickled *state_of(const Pickled *value) {
    if (string_equal(pickled_class(value), "torch.ScriptObject"))
        return pickled_item(value->state, 0);
    return string_starts(pickled_class(value), "__torch__.torch.classes.") ? value->state : value;
}

const Pickled *torch_untagged(const Pickled *value) {
    return string_starts(pickled_class(value), "torch.jit._pickle.") ? pickled_item(value->arguments, 0) : value;
}

static const Pickled *tensor_at(const Pickled *list, size_t index) {
    const Pickled *item = pickled_item(torch_untagged(list), index);
    return torch_is_tensor(item) ? item : NULL;
}

// A Linear's state is (weight, bias), an Embedding's (version, [weight], …), and a cell's (kind, …, [ih, hh]).
size_t torch_unpack(const Pickled *value, PackedWeights parts[2]) {
    enum { CELL_PARTS = 4 };
    const Pickled *state = state_of(value), *pair = torch_untagged(pickled_item(state, CELL_PARTS));
    bool is_cell = string_starts(pickled_text(pickled_item(state, 0)) ? state->items[0]->text : "", "quantized");
    if (pickled_is(pickled_item(state, 0), PICKLE_NUMBER)) {
        parts[0] = (PackedWeights){tensor_at(pickled_item(state, 1), 0)};
        return parts[0].weight != NULL;
    }
    for (size_t k = 0; k <= is_cell; k++) {
        const Pickled *linear = is_cell ? state_of(pickled_item(pair, k)) : state;
        parts[k] = (PackedWeights){tensor_at(linear, 0), tensor_at(linear, 1)};
        if (!parts[k].weight)
            return 0;
    }
    return 1 + (size_t)is_cell;
}

// Weights packed as float16 are saved as float32. PyTorch rounds activations only beside int8: uint8 is an Embedding's.
void torch_note_quantised(const TorchFile *file, bool has_packed, Model *model) {
    if (file->quantised || has_packed)
        note_quantised(model, file->quantised ? file->quantised : "float16", string_equal(file->quantised, "int8"));
}
