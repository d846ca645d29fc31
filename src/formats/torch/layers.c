// Turns a plan into layers. PyTorch keeps weights as [outputs, inputs], and a GRU's gates as r, z, n.
#include "formats/readers.h"
#include "formats/torch/torch.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/model/graph.h"

#include <math.h>

// Where one of PyTorch's output rows goes among our columns.
static size_t column_of(const Layer *layer, size_t row, size_t rows) {
    size_t units = rows / 3;
    return layer->kind != LAYER_GRU || row >= 2 * units ? row : row < units ? row + units : row - units;
}

static float value_at(const Array *array, size_t index, float fallback) {
    if (array)
        array_read(array, index, 1, &fallback);
    return fallback;
}

// The weight is [outputs, inputs / groups] or [outputs, inputs / groups, size].
static bool read_kernel(const Layer *layer, const Array *weight, size_t groups, Tensor *kernel, Error *error) {
    size_t outputs = weight->shape[0], inputs = weight->shape[1], size = weight->rank == 3 ? weight->shape[2] : 1;
    if (!tensor_allocate(kernel, size_product(size * inputs, groups), outputs, error))
        return false;

    float *row = NEW(float, size_product(inputs, size));
    for (size_t output = 0; output < outputs; output++) {
        size_t first = output / (outputs / groups) * inputs, column = column_of(layer, output, outputs);
        array_read(weight, output * inputs * size, inputs * size, row);
        for (size_t input = 0; input < inputs; input++)
            for (size_t tap = 0; tap < size; tap++)
                kernel->values[(tap * inputs * groups + first + input) * outputs + column] = row[input * size + tap];
    }
    free(row);
    return true;
}

static bool read_cell_biases(const Layer *layer, const Array *input, const Array *recurrent, Tensor *weights,
                             Error *error) {
    if (!input && !recurrent)
        return true;
    size_t rows = (input ? input : recurrent)->shape[0], summed = layer->kind == LAYER_GRU ? rows / 3 * 2 : rows;
    if (!tensor_allocate(&weights[WEIGHT_BIAS], 1, rows, error) ||
        (summed < rows && !tensor_allocate(&weights[WEIGHT_CANDIDATE_BIAS], 1, rows - summed, error)))
        return false;
    for (size_t row = 0; row < rows; row++) {
        float second = value_at(recurrent, row, 0);
        weights[WEIGHT_BIAS].values[column_of(layer, row, rows)] =
            value_at(input, row, 0) + (row < summed ? second : 0);
        if (row >= summed)
            weights[WEIGHT_CANDIDATE_BIAS].values[row - summed] = second;
    }
    return true;
}

static bool add_recurrent(const Module *step, size_t index, bool zero_masked, Model *model, Error *error) {
    char *name = step->depth > 1 ? string_format("%s_l%zu", module_label(step), index) : NULL;
    Layer *layer = model_add(model, step->cell, name ? name : module_label(step));
    free(name);
    layer->direction_count = step->directions;
    layer->activation = step->activation;
    layer->reset_after = step->cell == LAYER_GRU;
    layer->zero_masked = zero_masked;
    for (size_t d = 0; d < step->directions; d++) {
        Tensor *weights = layer->directions[d].weights;
        layer->directions[d].reads_backwards = layer->directions[d].writes_backwards = d == 1;
        if (!read_kernel(layer, module_cell_tensor(step, "weight_ih", index, d), 1, &weights[WEIGHT_KERNEL], error) ||
            !read_kernel(layer, module_cell_tensor(step, "weight_hh", index, d), 1, &weights[WEIGHT_RECURRENT],
                         error) ||
            !read_cell_biases(layer, module_cell_tensor(step, "bias_ih", index, d),
                              module_cell_tensor(step, "bias_hh", index, d), weights, error))
            return false;
    }
    return true;
}

static bool add_linear_or_conv(const Module *step, Model *model, Error *error) {
    Layer *layer = model_add(model, step->kind == MODULE_CONV ? LAYER_CONV1D : LAYER_DENSE, module_label(step));
    Tensor *weights = layer->directions[0].weights;
    const Array *bias = module_tensor(step, "bias");
    layer->window = step->window;
    if (step->window.pad_same && step->window.stride != 1)
        return FAIL_USAGE(error, "%s: PyTorch has no padding=same with a stride; give the padding as a number",
                          step->name);
    return read_kernel(layer, module_tensor(step, "weight"), step->groups, &weights[WEIGHT_KERNEL], error) &&
           (!bias || tensor_from_array(&weights[WEIGHT_BIAS], bias, error));
}

static bool add_norm(const Module *step, Model *model, Error *error) {
    bool is_batch = step->kind == MODULE_BATCH_NORM;
    Layer *layer = model_add(model, is_batch ? LAYER_BATCH_NORM : LAYER_LAYER_NORM, module_label(step));
    Tensor *scale = &layer->directions[0].weights[WEIGHT_KERNEL], *shift = &layer->directions[0].weights[WEIGHT_BIAS];
    layer->epsilon = is_batch ? 0 : step->epsilon;
    if (!tensor_allocate(scale, 1, step->outputs, error) || !tensor_allocate(shift, 1, step->outputs, error))
        return false;
    for (size_t k = 0; k < step->outputs; k++) {
        double spread = is_batch ? sqrt((double)value_at(module_tensor(step, "running_var"), k, 1) + step->epsilon) : 1;
        double factor = value_at(module_tensor(step, "weight"), k, 1) / spread;
        scale->values[k] = (float)factor;
        shift->values[k] = (float)(value_at(module_tensor(step, "bias"), k, 0) -
                                   factor * value_at(module_tensor(step, "running_mean"), k, 0));
    }
    return true;
}

static bool add_embedding(const Module *step, bool packed, Model *model, Error *error) {
    Layer *layer = model_add(model, LAYER_EMBEDDING, module_label(step));
    layer->mask_zero = packed;
    if (packed && pickled_number(pickled_attribute(step->object, "padding_idx"), 0) != 0)
        return FAIL_USAGE(error, "--head packed skips id 0, and %s has another padding_idx; leave packed out",
                          step->name);
    return tensor_from_array(&layer->directions[0].weights[WEIGHT_KERNEL], module_tensor(step, "weight"), error);
}

static bool add_activation(const Module *step, const Module *head, Model *model, Error *error) {
    if (step->softmax_on_axis_1 && step < head)
        return FAIL(error,
                    "%s has dim=1, which ahead of the recurrent layers runs over the steps and is not supported; use "
                    "dim=-1, for the features",
                    step->name);
    LayerKind before = model->layer_count ? model->layers[model->layer_count - 1].kind : LAYER_IDENTITY;
    if (before == LAYER_DENSE || before == LAYER_CONV1D)
        model_add_activation(model, step->activation);
    else
        model_add(model, LAYER_ACTIVATION, activation_name(step->activation.kind))->activation = step->activation;
    return !step->softmax_on_axis_1 || head->head != HEAD_ALL ||
           FAIL_USAGE(error,
                      "%s has dim=1, which under --head all would run over the steps; spell out the head, as in "
                      "all,linear,softmax, to run it over the classes",
                      step->name);
}

// What the head reads.
typedef struct {
    const Net *net;
    const HeadSpec *spec;
    const Plan *plan;
    Model *model;
    size_t outputs; // the value with a row for each step
} Head;

static size_t add_joined(Model *model, const char *name, const size_t *from, size_t count) {
    if (count == 1)
        return from[0];
    model_add_from(model, LAYER_CONCATENATE, name, from, count);
    return model_last_value(model);
}

// Of the last `depth` recurrent layers, as they lie in h_n.
static size_t add_final_states(const Head *head, size_t depth, const char *name) {
    Model *model = head->model;
    size_t last = head->outputs, states[MAX_RNNS], count = 0;
    while (!layer_is_recurrent(&model->layers[last - 1]))
        last--;
    for (size_t value = last + 1 - depth; value <= last; value++) {
        for (size_t d = 0; d < model->layers[value - 1].direction_count; d++) {
            char *own = string_format("%s/%s", model->layers[value - 1].name, d ? "h_n_reverse" : "h_n");
            Layer *layer = model_add_from(model, LAYER_FINAL_STATE, own, &value, 1);
            free(own);
            layer->signal = SIGNAL_H;
            layer->direction = d;
            states[count++] = model_last_value(model);
        }
    }
    return add_joined(model, name, states, count);
}

static size_t add_pooling(const Head *head, HeadKind kind) {
    static const Reduction reductions[HEAD_KINDS] = {[HEAD_LAST] = REDUCE_LAST,
                                                     [HEAD_MEAN] = REDUCE_MEAN,
                                                     [HEAD_MAX] = REDUCE_MAX,
                                                     [HEAD_FLATTEN] = REDUCE_FLATTEN,
                                                     [HEAD_SUM] = REDUCE_SUM};
    const Plan *plan = head->plan;
    // The last row of a packed layer is zeros, unless nothing but `last` reads the rows.
    bool is_final = kind == HEAD_FINAL || (kind == HEAD_LAST && plan->packed && plan_head(plan)->head != HEAD_LAST);
    if (is_final || kind == HEAD_STATES)
        return add_final_states(head, is_final ? 1 : plan_last_rnn(plan)->depth, head_name(kind));
    model_add_from(head->model, LAYER_REDUCE, head_name(kind), &head->outputs, 1)->reduction = reductions[kind];
    return model_last_value(head->model);
}

static bool add_scores(const Head *head, Error *error) {
    Model *model = head->model;
    if (head->spec->query != HEAD_KINDS) {
        size_t operands[] = {head->outputs, add_pooling(head, head->spec->query)};
        model_add_from(model, LAYER_DOT, "scores", operands, 2);
        if (head->plan->packed)
            model_add_from(model, LAYER_SET_MASK, "scores/packed", (size_t[]){model_last_value(model), head->outputs},
                           2);
        return true;
    }
    for (size_t k = 0; k < head->net->scorer_count; k++) {
        const Module *step = &head->net->scorer[k];
        if (step->kind == MODULE_LINEAR && !add_linear_or_conv(step, model, error))
            return false;
        if (step->kind == MODULE_ACTIVATION && k && step[-1].kind == MODULE_LINEAR)
            model_add_activation(model, step->activation);
        else if (step->kind == MODULE_ACTIVATION)
            model_add(model, LAYER_ACTIVATION, activation_name(step->activation.kind))->activation = step->activation;
        if (!k)
            layer_set_sources(&model->layers[model->layer_count - 1], &head->outputs, 1);
    }
    return true;
}

static bool add_attention(const Head *head, size_t *value, Error *error) {
    Model *model = head->model;
    if (!add_scores(head, error))
        return false;
    model_add(model, LAYER_STEP_SOFTMAX, "attention_weights");
    size_t operands[] = {head->outputs, model_last_value(model)};
    model_add_from(model, LAYER_ELEMENTWISE, "weighted", operands, 2)->operation = ARITHMETIC_MULTIPLY;
    model_add(model, LAYER_REDUCE, "context")->reduction = REDUCE_SUM;
    *value = model_last_value(model);
    return true;
}

static bool add_head(const Head *head, const Module *step, Error *error) {
    size_t values[MOST_PARTS];
    if (step->head == HEAD_FINAL)
        model_add_final_state(head->model);
    else if (step->head < HEAD_ATTENTION && step->head != HEAD_ALL)
        add_pooling(head, step->head);
    if (step->head < HEAD_ATTENTION)
        return true;
    for (size_t k = 0; k < step->part_count; k++) {
        if (step->parts[k] != HEAD_ATTENTION)
            values[k] = add_pooling(head, step->parts[k]);
        else if (!add_attention(head, &values[k], error))
            return false;
    }
    add_joined(head->model, "joined", values, step->part_count);
    return true;
}

static bool add_step(const Plan *plan, const Module *step, Model *model, Error *error) {
    HeadKind head = plan_head(plan)->head;
    switch (step->kind) {
    case MODULE_EMBEDDING:
        return add_embedding(step, plan->packed, model, error);
    case MODULE_LINEAR:
    case MODULE_CONV:
        return add_linear_or_conv(step, model, error);
    case MODULE_RECURRENT:
        for (size_t k = 0; k < step->depth; k++)
            if (!add_recurrent(step, k, plan->packed && head != HEAD_LAST, model, error))
                return false;
        return true;
    case MODULE_ACTIVATION:
        return add_activation(step, plan_head(plan), model, error);
    case MODULE_POOL: {
        Layer *layer = model_add(model, LAYER_POOL, step->name ? step->name : "pool");
        layer->window = step->window;
        layer->reduction = step->reduction;
        return true;
    }
    case MODULE_REPEAT:
        model_add_final_state(model);
        model_add(model, LAYER_REPEAT, "repeat")->repeats = step->window.size;
        return true;
    default:
        return add_norm(step, model, error);
    }
}

// Before any weight is copied. A convolution in groups becomes one whole kernel, which is mostly zeros.
static bool check_sizes(const Plan *plan, Error *error) {
    size_t weights = 0, rnns = 0;
    for (const Module *step = plan->steps; step < plan->steps + plan->count; step++) {
        if ((step->kind == MODULE_RECURRENT &&
             !layer_check_size(step->cell, step->outputs / step->directions, error)) ||
            (step->kind == MODULE_EMBEDDING &&
             !layer_check_size(LAYER_EMBEDDING, module_tensor(step, "weight")->shape[0], error)))
            return FAIL_WITHIN(error, "layer %s", module_label(step));
        rnns += step->kind == MODULE_RECURRENT ? step->depth * step->directions : 0;
        for (size_t k = 0; k < step->parameter_count; k++) {
            const Array *array = &step->parameters[k].array;
            weights +=
                MIN(size_product(array_size(array), array->rank == 3 ? MAX(step->groups, 1) : 1), MAX_WEIGHTS + 1U);
        }
    }
    return model_check_weights(weights, error) &&
           within_limit(rnns, MAX_RNNS, "recurrent layers", "save a part of the model", error);
}

bool torch_add_layers(const Net *net, const HeadSpec *spec, const Plan *plan, Model *model, Error *error) {
    if (!check_sizes(plan, error))
        return false;
    bool keeps_steps = plan_find(plan, MODULE_CONV) == NOT_FOUND && plan_find(plan, MODULE_POOL) == NOT_FOUND;
    if (plan->packed && !keeps_steps)
        return FAIL_USAGE(error, "--head packed cannot follow the padding through a conv or a pool; leave packed out");
    if (plan->packed && plan_find(plan, MODULE_EMBEDDING) == NOT_FOUND)
        model_add(model, LAYER_MASKING, "packed");
    if (keeps_steps && plan_find(plan, MODULE_REPEAT) == NOT_FOUND && plan_head(plan)->head == HEAD_FLATTEN)
        model->steps = plan_widening(plan);
    for (const Module *step = plan->steps; step < plan->steps + plan->count; step++)
        if (!(step->kind == MODULE_HEAD
                  ? add_head(&(Head){net, spec, plan, model, model_last_value(model)}, step, error)
                  : add_step(plan, step, model, error)))
            return false;
    return true;
}
