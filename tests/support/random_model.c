#include "tests/support/random_parts.h"

#include "tests/support/support.h"

#include <math.h>

size_t some_size(Builder *builder, size_t low, size_t high) {
    return low + random_below(&builder->random, high - low + 1);
}

bool one_in(Builder *builder, size_t odds) {
    return random_below(&builder->random, odds) == 0;
}

// Mostly narrow, and now and then across the edge of a panel.
size_t some_width(Builder *builder) {
    return one_in(builder, 6) ? some_size(builder, 15, 34) : some_size(builder, 1, 6);
}

// Any kind below `limit` but the exponential, which overflows when it is stacked.
static Activation some_activation(Builder *builder, ActivationKind limit) {
    ActivationKind kind = (ActivationKind)random_below(&builder->random, limit);
    Activation activation;
    REQUIRE(activation_named(activation_name(kind == ACTIVATION_EXPONENTIAL ? ACTIVATION_TANH : kind), &activation));
    return activation;
}

Layer *draw_layer(Builder *builder, LayerKind kind) {
    return model_add(builder->model, kind, phrase("%s_%zu", layer_kind_name(kind), builder->model->layer_count).text);
}

void fill_weights(Builder *builder, Direction *direction, WeightKind kind, size_t rows, size_t columns) {
    Error error;
    Tensor *tensor = &direction->weights[kind];
    if (kind >= WEIGHT_BIAS && one_in(builder, 8))
        return;
    REQUIRE_OK(tensor_allocate(tensor, rows, columns, &error), error);
    double reach = kind >= WEIGHT_BIAS ? 0.5 : 1.2 / sqrt((double)rows);
    for (size_t k = 0; k < rows * columns; k++)
        tensor->values[k] = (float)random_between(&builder->random, -reach, reach);
}

void fill_affine(Builder *builder, Direction *direction, size_t rows, size_t columns) {
    fill_weights(builder, direction, WEIGHT_KERNEL, rows, columns);
    fill_weights(builder, direction, WEIGHT_BIAS, 1, columns);
}

void draw_dense(Builder *builder) {
    size_t units = some_width(builder);
    fill_affine(builder, draw_layer(builder, LAYER_DENSE)->directions, builder->width, units);
    builder->width = units;
    model_add_activation(builder->model, some_activation(builder, ACTIVATION_SQUARE));
}

void draw_rowwise(Builder *builder) {
    static const LayerKind kinds[] = {LAYER_DENSE, LAYER_BATCH_NORM, LAYER_LAYER_NORM, LAYER_IDENTITY};
    LayerKind kind = kinds[random_below(&builder->random, COUNT_OF(kinds))];
    if (kind == LAYER_DENSE) {
        draw_dense(builder);
        return;
    }
    Layer *layer = draw_layer(builder, kind);
    layer->epsilon = 0.05F;
    if (kind != LAYER_IDENTITY)
        fill_affine(builder, layer->directions, 1, builder->width);
}

static void add_windowed(Builder *builder) {
    Window window = {some_size(builder, 1, 3), some_size(builder, 1, 2), some_size(builder, 1, 2)};
    window.pad_before = some_size(builder, 0, window.size - 1);
    window.pad_after = some_size(builder, 0, window.size - 1);
    size_t span = (window.size - 1) * window.dilation + 1,
           padded = builder->steps + window.pad_before + window.pad_after;
    window.pad_same = padded < span || one_in(builder, 3);
    builder->steps = window.pad_same ? divide_up(builder->steps, window.stride) : (padded - span) / window.stride + 1;
    Layer *layer = draw_layer(builder, one_in(builder, 2) ? LAYER_CONV1D : LAYER_POOL);
    layer->window = window;
    layer->reduction = one_in(builder, 2) ? REDUCE_MAX : REDUCE_MEAN;
    if (layer->kind == LAYER_CONV1D) {
        size_t units = some_width(builder);
        fill_affine(builder, layer->directions, window.size * builder->width, units);
        builder->width = units;
    }
}

void draw_recurrent(Builder *builder) {
    static const Activation gate_activations[] = {
        {ACTIVATION_SIGMOID}, {ACTIVATION_SIGMOID}, {ACTIVATION_HARD_SIGMOID, 0.4F}, {ACTIVATION_SOFTSIGN}};
    Layer *layer = draw_layer(builder, (LayerKind)some_size(builder, LAYER_LSTM, LAYER_RNN));
    size_t units = some_width(builder), columns = units * layer_gates(layer);
    if (one_in(builder, 3))
        layer->activation = some_activation(builder, ACTIVATION_SILU);
    layer->gate_activation = gate_activations[random_below(&builder->random, COUNT_OF(gate_activations))];
    layer->reset_after = layer->kind == LAYER_GRU && one_in(builder, 2);
    layer->zero_masked = one_in(builder, 2);
    if (!builder->causal && one_in(builder, 3)) {
        layer->direction_count = 2;
        layer->merge = (Merge)some_size(builder, MERGE_CONCAT, MERGE_MEAN);
    }
    for (size_t d = 0; d < layer->direction_count; d++) {
        Direction *direction = &layer->directions[d];
        direction->reads_backwards = !builder->causal && (d == 1) != one_in(builder, 5);
        direction->writes_backwards = !builder->causal && (d == 1) != one_in(builder, 5);
        fill_affine(builder, direction, builder->width, columns);
        fill_weights(builder, direction, WEIGHT_RECURRENT, units, columns);
        if (layer->reset_after)
            fill_weights(builder, direction, WEIGHT_CANDIDATE_BIAS, 1, units);
    }
    builder->width = units * (layer->merge == MERGE_CONCAT ? layer->direction_count : 1);
}

void draw_entrance(Builder *builder) {
    if (one_in(builder, 4)) {
        Layer *layer = draw_layer(builder, LAYER_EMBEDDING);
        layer->mask_zero = one_in(builder, 2);
        fill_weights(builder, layer->directions, WEIGHT_KERNEL, VOCABULARY, builder->width);
    } else if (one_in(builder, 2)) {
        draw_layer(builder, LAYER_MASKING)->mask_value = one_in(builder, 2) ? 0 : -1;
    }
}

void draw_between(Builder *builder) {
    if (one_in(builder, 3))
        draw_rowwise(builder);
    if (!builder->causal && one_in(builder, 4))
        add_windowed(builder);
}

static void add_reduction(Builder *builder) {
    Reduction reduction = (Reduction)some_size(builder, REDUCE_LAST, builder->causal ? REDUCE_SUM : REDUCE_FLATTEN);
    if (reduction == REDUCE_LAST && layer_is_recurrent(&builder->model->layers[builder->model->layer_count - 1]))
        model_add_final_state(builder->model);
    else
        draw_layer(builder, LAYER_REDUCE)->reduction = reduction;
    builder->width *= reduction == REDUCE_FLATTEN ? builder->steps : 1;
    if (!builder->causal && one_in(builder, 4)) {
        draw_layer(builder, LAYER_REPEAT)->repeats = some_size(builder, 1, 4);
        if (!one_in(builder, 3))
            draw_recurrent(builder);
    }
}

static void build_chain(Builder *builder) {
    draw_entrance(builder);
    for (size_t left = some_size(builder, 1, 2); left > 0; left--) {
        draw_between(builder);
        draw_recurrent(builder);
    }
    draw_between(builder);
    if (!one_in(builder, 4))
        add_reduction(builder);
    if (one_in(builder, 3))
        draw_rowwise(builder);
    if (!one_in(builder, 6))
        draw_dense(builder);
}

Model *random_model(uint64_t seed, RandomFamily family) {
    Builder builder = {model_new(phrase("random model %zu", (size_t)seed).text, "random"), random_stream(seed, 0),
                       family == RANDOM_CAUSAL};
    builder.model->steps = builder.steps =
        one_in(&builder, 12) ? some_size(&builder, 25, 55) : some_size(&builder, 1, 8);
    builder.model->features = builder.width = some_width(&builder);
    (family == RANDOM_GRAPH ? build_graph : build_chain)(&builder);
    Error error;
    REQUIRE_OK(model_finish(builder.model, &error), error);
    return builder.model;
}

float *random_states(const Model *model, size_t count, Random *random) {
    size_t size = model_state_size(model);
    float *states = NEW(float, count *size);
    for (size_t k = 0; k < count * size; k++)
        states[k] = (float)random_between(random, -1, 1);
    for (size_t input = 0; input < model->input_count; input++) {
        size_t steps = model_input_shape(model, input).steps;
        bool counts = string_equal(model->inputs[input].name, "length");
        for (size_t k = 0;
             input != model->main_input && (counts || model_input_embedding(model, input)) && k < count * steps; k++)
            states[k / steps * size + model_input_offset(model, input) + k % steps] =
                (float)random_below(random, VOCABULARY);
    }
    return states;
}

float *random_inputs(const Model *model, uint64_t seed, size_t count) {
    Random random = random_stream(seed, 1);
    const Layer *first = &model->layers[0];
    size_t vocabulary = model_vocabulary(model);
    float *x = NEW(float, count * model->steps * model->features);
    for (size_t row = 0; row < count * model->steps; row++) {
        bool masked = (first->kind == LAYER_MASKING || first->mask_zero) && random_below(&random, 4) == 0;
        for (size_t k = 0; k < model->features; k++) {
            double value = vocabulary ? (double)random_below(&random, vocabulary) : random_normal(&random);
            x[row * model->features + k] = masked ? first->mask_value : (float)value;
        }
    }
    return x;
}

Intervention random_intervention(const Run *run, Random *random) {
    Intervention change = {.rnn = random_below(random, run->model->rnn_count), .input = EVERY};
    const Layer *layer = rnn_layer(run->model, change.rnn);
    do
        change.signal = (Signal)random_below(random, SIGNALS);
    while (!layer_has_signal(layer, change.signal));
    change.step = random_below(random, run_rnn_steps(run, change.rnn));
    change.unit = random_below(random, layer->units);
    change.value = (float)random_between(random, 0, 1);
    return change;
}

Run *finished_run(const Engine *engine, const float *x, size_t count, Keep keep) {
    return finished_run_from(engine, NULL, x, count, keep);
}

Run *finished_run_from(const Engine *engine, const float *states, const float *x, size_t count, Keep keep) {
    const Model *model = engine_model(engine);
    Error error;
    Run *run = run_new(engine, count, model->steps, keep, &error);
    REQUIRE_OK(run, error);
    for (size_t input = 0; input < count; input++) {
        run_set_input(run, input, x + input * model->steps * model->features);
        run_set_state(run, input, states ? states + input * model_state_size(model) : NULL);
    }
    run_forward(run);
    return run;
}

Reference *reference_of(const Model *model, const float *x, size_t steps, const Intervention *intervention) {
    return reference_from(model, NULL, x, steps, intervention);
}

Reference *reference_from(const Model *model, const float *state, const float *x, size_t steps,
                          const Intervention *intervention) {
    double *wide = NEW(double, steps * model->features);
    for (size_t k = 0; k < steps * model->features; k++)
        wide[k] = x[k];
    Error error;
    Reference *reference = reference_run_from(model, state, wide, steps, intervention, &error);
    free(wide);
    REQUIRE_OK(reference, error);
    return reference;
}
