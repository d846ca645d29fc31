// What each kind of layer and signal is.
#include "rnnscope/base/memory.h"
#include "rnnscope/model/model.h"

#define HAS(signal) (1U << SIGNAL_##signal)

static const struct {
    const char *name;
    bool rowwise;
    size_t gates;
    unsigned signals;
} kinds[LAYER_KINDS] = {
    [LAYER_LSTM] = {"lstm", false, 4, HAS(I) | HAS(F) | HAS(G) | HAS(O) | HAS(C) | HAS(H)},
    [LAYER_GRU] = {"gru", false, 3, HAS(Z) | HAS(R) | HAS(N) | HAS(H)},
    [LAYER_RNN] = {"rnn", false, 1, HAS(H)},
    [LAYER_DENSE] = {"dense", true, 1},
    [LAYER_ACTIVATION] = {"activation", true, 1},
    [LAYER_EMBEDDING] = {"embedding", true, 1},
    [LAYER_MASKING] = {"masking", true, 1},
    [LAYER_CONV1D] = {"conv1d", false, 1},
    [LAYER_POOL] = {"pool", false, 1},
    [LAYER_BATCH_NORM] = {"batch_norm", true, 1},
    [LAYER_LAYER_NORM] = {"layer_norm", true, 1},
    [LAYER_REDUCE] = {"reduce", false, 1},
    [LAYER_REPEAT] = {"repeat", false, 1},
    [LAYER_IDENTITY] = {"identity", true, 1},
    [LAYER_CONV2D] = {"conv2d", true, 1},
    [LAYER_POOL2D] = {"pool2d", true, 1},
    [LAYER_INPUT] = {"input", false, 1},
    [LAYER_CONSTANT] = {"constant", false, 1},
    [LAYER_CONCATENATE] = {"concatenate", false, 1},
    [LAYER_ELEMENTWISE] = {"elementwise", false, 1},
    [LAYER_SELECT] = {"select", false, 1},
    [LAYER_PICK_STEP] = {"pick_step", false, 1},
    [LAYER_FINAL_STATE] = {"final_state", false, 1},
    [LAYER_TRANSPOSE] = {"transpose", false, 1},
    [LAYER_RESHAPE] = {"reshape", false, 1},
    [LAYER_SET_MASK] = {"set_mask", false, 1},
    [LAYER_STEP_SOFTMAX] = {"step_softmax", false, 1},
    [LAYER_DOT] = {"dot", false, 1},
    [LAYER_ATTENTION] = {"attention", false, 1},
    [LAYER_WEIGHTED_SUM] = {"weighted_sum", false, 1},
};

static const SignalInfo signals[SIGNALS] = {
    [SIGNAL_I] = {"i", "input", true, 0},      [SIGNAL_F] = {"f", "forget", true, 1},
    [SIGNAL_G] = {"g", "candidate", false, 2}, [SIGNAL_O] = {"o", "output", true, 3},
    [SIGNAL_Z] = {"z", "update", true, 0},     [SIGNAL_R] = {"r", "reset", true, 1},
    [SIGNAL_N] = {"n", "candidate", false, 2}, [SIGNAL_C] = {"c", "cell", false, -1},
    [SIGNAL_H] = {"h", "hidden", false, -1},
};

const char *layer_kind_name(LayerKind kind) {
    return kinds[kind].name;
}

const char *reduction_name(Reduction reduction) {
    static const char *const names[] = {"last", "mean", "max", "sum", "flatten"};
    return names[reduction];
}

bool layer_is_recurrent(const Layer *layer) {
    return kinds[layer->kind].signals != 0;
}

bool layer_is_rowwise(const Layer *layer) {
    return kinds[layer->kind].rowwise;
}

size_t layer_gates(const Layer *layer) {
    return kinds[layer->kind].gates;
}

size_t layer_states(const Layer *layer) {
    return layer->kind == LAYER_LSTM ? 2 : 1;
}

size_t layer_parameters(const Layer *layer) {
    size_t count = 0;
    for (size_t d = 0; !layer->shares && d < layer->direction_count; d++) {
        for (WeightKind w = 0; w < WEIGHT_KINDS; w++) {
            const Tensor *tensor = &layer->directions[d].weights[w];
            count += tensor->absent ? 0 : tensor->rows * tensor->columns;
        }
    }
    return count;
}

size_t window_pad_before(const Window *window, size_t steps) {
    if (!window->pad_same)
        return window->pad_before;
    size_t reach = (divide_up(steps, window->stride) - 1) * window->stride + (window->size - 1) * window->dilation + 1;
    return reach > steps ? (reach - steps + window->pad_odd_before) / 2 : 0;
}

const SignalInfo *signal_info(Signal signal) {
    return &signals[signal];
}

bool layer_has_signal(const Layer *layer, Signal signal) {
    return kinds[layer->kind].signals >> signal & 1U;
}

Signal layer_memory(const Layer *layer) {
    return layer->kind == LAYER_LSTM ? SIGNAL_C : SIGNAL_H;
}
