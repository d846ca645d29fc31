// Random models that branch: an encoder, a few blocks that each give a sequence, and a head.
#include "tests/support/random_parts.h"
#include "tests/support/support.h"

#include <limits.h>

static size_t last(const Builder *builder) {
    return model_last_value(builder->model);
}

// Brings the builder's steps and width up to date with the last value, which it returns.
static size_t settle(Builder *builder) {
    Shape shape;
    Error error;
    REQUIRE_OK(model_value_shape(builder->model, last(builder), &shape, &error), error);
    builder->steps = shape.steps;
    builder->width = shape.width;
    return last(builder);
}

static Layer *join(Builder *builder, LayerKind kind, size_t first, size_t second) {
    Layer *layer = draw_layer(builder, kind);
    layer_set_sources(layer, (size_t[]){first, second}, second == NOT_FOUND ? 1 : 2);
    layer->mask_rule = (MaskRule)some_size(builder, MASKS_ANY, MASKS_NONE);
    return layer;
}

static size_t projected(Builder *builder, size_t value, size_t units) {
    Shape shape;
    Error error;
    REQUIRE_OK(model_value_shape(builder->model, value, &shape, &error), error);
    fill_affine(builder, join(builder, LAYER_DENSE, value, NOT_FOUND)->directions, shape.width, units);
    return settle(builder);
}

static size_t other_input(Builder *builder, Shape shape) {
    return model_add_input(builder->model, phrase("input_%zu", last(builder)).text, shape);
}

static size_t length_input(Builder *builder) {
    for (size_t k = 0; k < builder->model->input_count; k++)
        if (string_equal(builder->model->inputs[k].name, "length"))
            return builder->model->inputs[k].value;
    return model_add_input(builder->model, "length", (Shape){1, 1});
}

// An input or a constant.
static size_t some_vector(Builder *builder, size_t width) {
    if (one_in(builder, 2))
        return other_input(builder, (Shape){1, width});
    fill_weights(builder, draw_layer(builder, LAYER_CONSTANT)->directions, WEIGHT_KERNEL, 1, width);
    return last(builder);
}

static void residual(Builder *builder, size_t in) {
    size_t width = one_in(builder, 4) ? 1 : builder->width;
    size_t other = one_in(builder, 4) ? some_vector(builder, width) : projected(builder, in, width);
    Arithmetic operation = (Arithmetic)some_size(builder, 0, ARITHMETIC_KINDS - 1);
    if (operation == ARITHMETIC_DIVIDE) {
        model_add_activation(builder->model, (Activation){ACTIVATION_SIGMOID});
        other = last(builder);
    }
    Layer *layer = join(builder, LAYER_ELEMENTWISE, in, other);
    layer->operation = operation;
    if (operation != ARITHMETIC_MAXIMUM && operation != ARITHMETIC_MINIMUM && operation != ARITHMETIC_DIVIDE &&
        one_in(builder, 3))
        layer_set_sources(layer, (size_t[]){other, in, other}, 3);
}

static void beside(Builder *builder, size_t in) {
    if (one_in(builder, 3))
        some_vector(builder, some_width(builder));
    else if (one_in(builder, 2))
        other_input(builder, (Shape){builder->steps, some_width(builder), true});
    else
        draw_rowwise(builder);
    join(builder, LAYER_CONCATENATE, last(builder), in);
}

static void stacked(Builder *builder, size_t in) {
    size_t other = one_in(builder, 2) ? some_vector(builder, builder->width) : projected(builder, in, builder->width);
    join(builder, LAYER_CONCATENATE, other, in)->along_steps = true;
}

static void shared(Builder *builder, size_t in) {
    size_t width = builder->width;
    draw_recurrent(builder);
    size_t first = settle(builder);
    Layer options = builder->model->layers[first - 1];
    Layer *layer = join(builder, options.kind, projected(builder, one_in(builder, 2) ? in : first, width), NOT_FOUND);
    layer->direction_count = options.direction_count;
    layer->reset_after = options.reset_after;
    layer->merge = options.merge;
    layer->starts_silent = true;
    for (size_t d = 0; d < options.direction_count; d++)
        layer->directions[d].reads_backwards = layer->directions[d].writes_backwards = d;
    model_share_weights(builder->model, builder->model->layer_count - 1, first);
    join(builder, LAYER_CONCATENATE, first, last(builder));
}

static void attend(Builder *builder, size_t from, size_t over) {
    size_t heads = some_size(builder, 1, 3), width = heads * some_size(builder, 1, 7);
    size_t queries = projected(builder, from, width), keys = projected(builder, over, width);
    size_t values = projected(builder, over, heads * some_size(builder, 1, 7));
    Layer *layer = join(builder, LAYER_ATTENTION, queries, keys);
    layer->heads = heads;
    layer->scale = 0.7F;
    layer->additive = one_in(builder, 2);
    layer->causal = one_in(builder, 3);
    layer->zero_masked = one_in(builder, 2);
    if (one_in(builder, 2))
        fill_weights(builder, layer->directions, WEIGHT_KERNEL, 1, layer->additive ? width : 1);
    join(builder, LAYER_WEIGHTED_SUM, last(builder), values)->heads = heads;
}

static void self_attention(Builder *builder, size_t in) {
    attend(builder, in, in);
}

static void attention_by_dots(Builder *builder, size_t in) {
    size_t width = builder->width;
    join(builder, LAYER_DOT, projected(builder, in, width), in)->cosine = width > 2 && one_in(builder, 3);
    model_add_activation(builder->model, (Activation){ACTIVATION_SOFTMAX});
    join(builder, LAYER_DOT, last(builder), in)->sums_steps[1] = true;
}

static size_t final_state_of(Builder *builder, size_t value) {
    Layer cell = builder->model->layers[value - 1], *layer = join(builder, LAYER_FINAL_STATE, value, NOT_FOUND);
    layer->signal = one_in(builder, 2) ? layer_memory(&cell) : SIGNAL_H;
    layer->direction = some_size(builder, 0, cell.direction_count - 1);
    return settle(builder);
}

// A recurrent layer that reads an input of its own, and starts where an encoder ended.
static void decoder(Builder *builder, UNUSED size_t in) {
    draw_recurrent(builder);
    size_t encoder = settle(builder), ended = final_state_of(builder, encoder), from[5];
    size_t units = some_width(builder), width = some_width(builder), count = 1;
    LayerKind kind = (LayerKind)some_size(builder, LAYER_LSTM, LAYER_RNN);
    size_t directions = one_in(builder, 4) ? 2 : 1;
    while (count <= directions * (kind == LAYER_LSTM ? 2 : 1))
        from[count++] = one_in(builder, 3) ? some_vector(builder, units) : projected(builder, ended, units);
    other_input(builder, (Shape){some_size(builder, 1, 6), 1, true});
    Layer *layer = draw_layer(builder, LAYER_EMBEDDING);
    layer->mask_zero = one_in(builder, 2);
    fill_weights(builder, layer->directions, WEIGHT_KERNEL, VOCABULARY, width);
    from[0] = last(builder);
    layer = draw_layer(builder, kind);
    layer_set_sources(layer, from, count);
    layer->direction_count = directions;
    layer->cell_clip = units % 2 ? 0.3F : 0;
    layer->starts_silent = one_in(builder, 2);
    for (size_t d = 0; d < directions; d++) {
        layer->directions[d].reads_backwards = layer->directions[d].writes_backwards = d;
        fill_affine(builder, &layer->directions[d], width, units * layer_gates(layer));
        fill_weights(builder, &layer->directions[d], WEIGHT_RECURRENT, units, units * layer_gates(layer));
    }
    size_t decoded = last(builder);
    if (one_in(builder, 2)) {
        attend(builder, decoded, encoder);
        join(builder, LAYER_CONCATENATE, decoded, last(builder));
    }
}

static Indices some_indices(Builder *builder, size_t size) {
    long start = (long)some_size(builder, 0, size - 1) - (one_in(builder, 2) ? (long)size : 0);
    long stride = (long)some_size(builder, 0, 4) - 2;
    return (Indices){start, stride < 0 ? LONG_MIN : LONG_MAX, stride};
}

static void selected(Builder *builder, UNUSED size_t in) {
    Layer *layer = draw_layer(builder, LAYER_SELECT);
    layer->rows = some_indices(builder, builder->steps);
    layer->columns = some_indices(builder, builder->width);
}

static void mixed_across_steps(Builder *builder, UNUSED size_t in) {
    draw_layer(builder, LAYER_TRANSPOSE);
    projected(builder, last(builder), some_width(builder));
    if (one_in(builder, 2))
        draw_layer(builder, LAYER_TRANSPOSE);
    else
        draw_layer(builder, LAYER_RESHAPE)->shape = (Shape){builder->width, 0, true};
}

static void remasked(Builder *builder, size_t in) {
    Layer *layer = join(builder, LAYER_SET_MASK, in, one_in(builder, 4) ? NOT_FOUND : length_input(builder));
    layer->zero_masked = one_in(builder, 2);
    layer->mask_value = 0.5F;
}

static Window some_window(Builder *builder) {
    return (Window){some_size(builder, 1, 2), some_size(builder, 1, 2), 1, .pad_same = one_in(builder, 2)};
}

static void frames(Builder *builder, size_t in) {
    Frame frame = {some_size(builder, 2, 4), some_size(builder, 2, 4), some_size(builder, 1, 3)};
    projected(builder, in, frame.rows * frame.columns * frame.channels);
    Layer *layer = draw_layer(builder, one_in(builder, 2) ? LAYER_CONV2D : LAYER_POOL2D);
    layer->frame = frame;
    layer->window = some_window(builder);
    layer->across = some_window(builder);
    layer->reduction = one_in(builder, 2) ? REDUCE_MAX : REDUCE_MEAN;
    if (layer->kind == LAYER_CONV2D)
        fill_affine(builder, layer->directions, layer->window.size * layer->across.size * frame.channels,
                    some_size(builder, 1, 3));
}

static void repeated(Builder *builder, size_t in) {
    draw_layer(builder, LAYER_REDUCE)->reduction = REDUCE_MEAN;
    join(builder, LAYER_REPEAT, last(builder), in);
    join(builder, LAYER_CONCATENATE, in, last(builder));
}

static void add_head(Builder *builder, size_t in) {
    size_t choice = some_size(builder, 0, 5);
    if (choice <= 1) {
        projected(builder, in, 1);
        draw_layer(builder, LAYER_STEP_SOFTMAX);
    }
    if (choice == 0) {
        join(builder, LAYER_ELEMENTWISE, in, last(builder))->operation = ARITHMETIC_MULTIPLY;
        draw_layer(builder, LAYER_REDUCE)->reduction = REDUCE_SUM;
    } else if (choice == 1) {
        Layer *layer = join(builder, LAYER_DOT, last(builder), in);
        layer->sums_steps[0] = layer->sums_steps[1] = true;
    } else if (choice == 2) {
        join(builder, LAYER_PICK_STEP, in, length_input(builder))->rows.start = -1;
    } else if (choice == 3) {
        draw_recurrent(builder);
        size_t cell = last(builder), ended = final_state_of(builder, cell);
        join(builder, LAYER_REDUCE, cell, NOT_FOUND)->reduction = REDUCE_MAX;
        join(builder, LAYER_CONCATENATE, ended, last(builder));
    }
}

void build_graph(Builder *builder) {
    static void (*const blocks[])(Builder *, size_t) = {
        residual, residual,           beside,   stacked, shared,  self_attention, attention_by_dots, decoder, decoder,
        selected, mixed_across_steps, remasked, frames,  repeated};
    Model *model = builder->model;
    model_add_input(model, "x", (Shape){builder->steps, builder->width, true});
    draw_entrance(builder);
    if (model->layer_count > 1 && model->layers[1].kind == LAYER_EMBEDDING)
        model->layers[0].shape.width = 1;
    draw_between(builder);
    draw_recurrent(builder);
    size_t encoded = settle(builder);
    for (size_t left = some_size(builder, 1, 3); left > 0; left--) {
        blocks[some_size(builder, 0, COUNT_OF(blocks) - 1)](builder, last(builder));
        settle(builder);
        if (one_in(builder, 3))
            draw_recurrent(builder);
        settle(builder);
    }
    add_head(builder, last(builder));
    settle(builder);
    draw_dense(builder);
    model_add_output(model, "y", last(builder));
    if (one_in(builder, 3))
        model_add_output(model, "other", projected(builder, encoded, 2));
}
