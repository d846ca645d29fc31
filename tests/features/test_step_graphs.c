// The cursor, Step and Map on a model that branches.
#include "rnnscope/base/random.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/random_model.h"
#include "tests/support/screen.h"
#include "ui/input/panels.h"

enum { SOURCE_STEPS = 5, TARGET_STEPS = 3, IDS = 6, WIDTH = 4 };

static void fill(Tensor *tensor, size_t rows, size_t columns, Random *random) {
    Error error;
    REQUIRE_OK(tensor_allocate(tensor, rows, columns, &error), error);
    for (size_t k = 0; k < rows * columns; k++)
        tensor->values[k] = (float)random_below(random, 200) / 100 - 1;
}

static size_t add_weighted(Model *model, LayerKind kind, const char *name, const size_t *from, size_t count,
                           size_t rows, size_t columns) {
    Random random = random_stream(model->layer_count, 0);
    Tensor *weights = model_add_from(model, kind, name, from, count)->directions[0].weights;
    fill(&weights[WEIGHT_KERNEL], rows, columns, &random);
    if (kind == LAYER_GRU)
        fill(&weights[WEIGHT_RECURRENT], WIDTH, columns, &random);
    return model_last_value(model);
}

static size_t add_reader(Model *model, const char *name, size_t ids, size_t start) {
    size_t from[] = {add_weighted(model, LAYER_EMBEDDING, phrase("%s_ids", name).text, &ids, 1, IDS, WIDTH), start};
    return add_weighted(model, LAYER_GRU, name, from, start ? 2 : 1, WIDTH, (size_t)3 * WIDTH);
}

// An encoder and a decoder with attention, a vector `age` that nothing recurrent reads, and a second output `risk`.
static Explorer *open_translator(void) {
    Model *model = model_new("translator", "test");
    size_t source = model_add_input(model, "source", (Shape){SOURCE_STEPS, 1, true}),
           target = model_add_input(model, "target", (Shape){TARGET_STEPS, 1, true}),
           age = model_add_input(model, "age", (Shape){1, 1});
    size_t encoder = add_reader(model, "encoder", source, 0);
    model_add_from(model, LAYER_FINAL_STATE, "summary", &encoder, 1)->signal = SIGNAL_H;
    size_t decoder = add_reader(model, "decoder", target, model_last_value(model));
    model_add_from(model, LAYER_ATTENTION, "weights", (size_t[]){decoder, encoder}, 2);
    model_add_from(model, LAYER_WEIGHTED_SUM, "context", (size_t[]){model_last_value(model), encoder}, 2);
    add_weighted(model, LAYER_DENSE, "dense", (size_t[]){model_last_value(model)}, 1, WIDTH, IDS);
    model_add_activation(model, (Activation){ACTIVATION_SOFTMAX});
    model_add_output(model, "words", model_last_value(model));
    add_weighted(model, LAYER_DENSE, "twice", &age, 1, 1, 1);
    model->layers[model->layer_count - 1].directions[0].weights[WEIGHT_KERNEL].values[0] = 2;
    model_add_output(model, "risk", model_last_value(model));
    Error error;
    const char *path = scratch_path("translator.safetensors"), *data = scratch_path("pairs.npz");
    REQUIRE_OK(model_finish(model, &error) && model_save(model, path, &error), error);
    model_release(model);
    const NamedArray arrays[] = {
        {"source", array_of(TYPE_I32, (int32_t[]){5, 4, 3, 2, 1}, 2, (size_t[]){1, SOURCE_STEPS})},
        {"target", array_of(TYPE_I32, (int32_t[]){1, 2, 3}, 2, (size_t[]){1, TARGET_STEPS})},
        {"age", array_of(TYPE_F32, (float[]){1.25F}, 2, (size_t[]){1, 1})}};
    REQUIRE_OK(npz_write(data, arrays, COUNT_OF(arrays), &error), error);
    return open_explorer("%s %s --classes pad,go,un,deux,trois,stop", path, data);
}

static void require_cursor(const Explorer *explorer, size_t rnn, size_t step) {
    assert_int_equal(explorer->workspace.state.cursor.rnn, rnn);
    assert_int_equal(explorer->workspace.state.cursor.step, step);
}

TEST(stepping_runs_from_the_encoder_into_the_decoder_and_back) {
    Explorer *explorer = open_translator();
    require_cursor(explorer, 1, 0);
    enter(explorer, "back");
    require_cursor(explorer, 0, SOURCE_STEPS - 1);
    enter(explorer, "back 99; step 6");
    require_cursor(explorer, 1, 1);
    enter(explorer, "press Tab; goto 1; press Tab");
    require_cursor(explorer, 1, 0);
    // The breakpoint is the decoder's, so the encoder's steps do not meet it.
    enter(explorer, "break 1; layer encoder; goto 0; continue");
    require_cursor(explorer, 1, 1);
    enter(explorer, "continue");
    require_cursor(explorer, 1, TARGET_STEPS - 1);
}

TEST(each_layer_is_shown_with_the_steps_that_it_reads) {
    Explorer *explorer = open_translator();
    const char *screen = screen_text(explorer, 100, 30);
    static const char *const shown_on_decoder[] = {"input 0 · source", "5 4 3 2 1",    " target ",
                                                   "words so far",     "in  age 1.25", "out risk 2.50"};
    for (size_t k = 0; k < COUNT_OF(shown_on_decoder); k++)
        REQUIRE_CONTAINS(screen, shown_on_decoder[k]);
    REQUIRE_CONTAINS(screen, "reads go");
    enter(explorer, "goto 2; view map");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "reads go      un      deux");
    enter(explorer, "layer encoder");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "input 5       4       3");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "the answer forms in decoder");
    enter(explorer, "view step");
    REQUIRE(!strstr(screen_text(explorer, 80, 24), "so far"));
}

static void require_tint(Explorer *explorer, const float *want) {
    DrawContext context = draw_context(explorer, &explorer->screen);
    Tint tint = context_tint(&context);
    REQUIRE(tint.steps);
    for (size_t step = 0; step < SOURCE_STEPS; step++)
        REQUIRE_NEAR(tint.steps[step], want[step], 1e-5);
    tint_free(&tint);
}

TEST(attention_tints_the_input_and_can_be_poked_undone_and_saved) {
    Explorer *explorer = open_translator();
    float weights[SOURCE_STEPS], poked[SOURCE_STEPS], sum = 0;
    enter(explorer, "goto 1");
    for (size_t step = 0; step < SOURCE_STEPS; step++) {
        double score = 0;
        for (size_t unit = 0; unit < WIDTH; unit++)
            score += trace_value(explorer->workspace.trace, (Quantity){SIGNAL_H}, (Place){1, 1, unit}) *
                     trace_value(explorer->workspace.trace, (Quantity){SIGNAL_H}, (Place){0, step, unit});
        sum += weights[step] = (float)exp(score);
    }
    for (size_t step = 0; step < SOURCE_STEPS; step++)
        weights[step] /= sum;
    for (size_t step = 0; step < SOURCE_STEPS; step++)
        poked[step] = step == 3 ? 0.9F : 0.1F * weights[step] / (1 - weights[3]);
    require_tint(explorer, weights);
    REQUIRE_CONTAINS(enter(explorer, "poke attention[3] = 0.9"), "attention[1,3] = 0.9");
    require_tint(explorer, poked);
    // Only that query's row has changed, and it is not the last.
    REQUIRE(!strstr(screen_text(explorer, 140, 40), "moved by 0 "));
    enter(explorer, kept(string_format("save %s; undo", scratch_path("case.json"))));
    require_tint(explorer, weights);
    REQUIRE_CONTAINS(refuse(explorer, "poke attention[5] = 1"), "no step '5'");
    REQUIRE_CONTAINS(refuse(explorer, "poke attention[3,0] = 1"), "no query '3'");
    REQUIRE_CONTAINS(refuse(explorer, "poke attention[1,0,0] = 1"), "no attention '1'");
    REQUIRE_CONTAINS(refuse(explorer, "poke attention = 1"), "attention[STEP]");
    REQUIRE_CONTAINS(refuse(explorer, "poke attention[0] = 2"), "from 0 to 1");
    REQUIRE_CONTAINS(refuse(explorer, "layer encoder; poke attention[0] = 1"), "no query belongs");
    enter(explorer, "poke attention 2 4");
    assert_string_equal(explorer->prompt.text, "poke attention[2,4] = ");
    require_tint(open_explorer("%s", scratch_path("case.json")), poked);
    REQUIRE_CONTAINS(refuse(open_explorer("--sample latch"), "poke attention[0] = 1"), "no attention");
}

// Walks through every layer, so that a sanitizer sees each pairing of a layer's steps with the input's.
TEST(any_graph_draws_on_every_layer) {
    size_t own_steps = 0;
    for (uint64_t seed = 0; seed < 40; seed++) {
        Model *model = random_model(seed, RANDOM_GRAPH);
        Error error;
        REQUIRE_OK(model_save(model, scratch_path("graph.safetensors"), &error), error);
        Explorer *explorer = open_explorer("%s", scratch_path("graph.safetensors"));
        if (model->attention_count)
            enter(explorer, "poke attention[0,0,0] = 0.5");
        for (size_t round = 0; round < 2 * model->rnn_count; round++) {
            enter(explorer, round % 2 ? "layer; goto end; set tint next" : "back");
            size_t rnn = explorer->workspace.state.cursor.rnn;
            own_steps += rnn_axis(model, rnn) != 0;
            REQUIRE(explorer->workspace.state.cursor.step < workspace_steps(&explorer->workspace));
            enter(explorer, "view map");
            REQUIRE_CONTAINS(screen_text(explorer, 80, 24), rnn_axis(model, rnn) ? "│ reads " : "│ input ");
            enter(explorer, "view step");
            REQUIRE_CONTAINS(screen_text(explorer, 80 + 60 * (int)(seed % 2), 24 + (int)seed / 2), "memory");
        }
        model_release(model);
    }
    REQUIRE(own_steps > 0);
}

TEST(a_decoder_that_only_attention_joins_to_its_encoder_is_followed_too) {
    Explorer *explorer = open_explorer("--sample dates");
    enter(explorer, "layer encoder; goto end");
    const char *screen = screen_text(explorer, 140, 40);
    REQUIRE_CONTAINS(screen, "says  1   8 4 0 - 0 7 - 2 3 </s>");
    REQUIRE_CONTAINS(screen, "0 of 11 wrong");
    REQUIRE(!strstr(screen, "so far"));
    enter(explorer, "step");
    assert_string_equal(workspace_layer(&explorer->workspace)->name, "decoder");
    REQUIRE(value_of(explorer, "step") == 0);
    enter(explorer, "back; press Tab Tab");
    assert_string_equal(workspace_layer(&explorer->workspace)->name, "decoder");
}

RUN_TESTS(CASE(a_decoder_that_only_attention_joins_to_its_encoder_is_followed_too),
          CASE(any_graph_draws_on_every_layer), CASE(stepping_runs_from_the_encoder_into_the_decoder_and_back),
          CASE(each_layer_is_shown_with_the_steps_that_it_reads),
          CASE(attention_tints_the_input_and_can_be_poked_undone_and_saved))
