// `decode` with an encoder and a decoder: a stack that is pushed and then popped, so that a text comes out reversed.
#include "rnnscope/formats/model_file.h"
#include "rnnscope/model/graph.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

// Slot 0 of the state is what the decoder answers; the stack lies in the others.
enum { IDS = 5, STOP = 2, DEPTH = 20, UNITS = (1 + DEPTH) * IDS };
#define SOURCE "<pad>\none\ntwo\nthree\nfour\n"
#define TARGET "<pad>\n<s>\n</s>\ntrois\nquatre\n"

static float *weights(Layer *layer, WeightKind kind, size_t rows, size_t columns) {
    Tensor *tensor = &layer->directions[0].weights[kind];
    REQUIRE(tensor_allocate(tensor, rows, columns, &(Error){0}));
    return tensor->values;
}

static size_t add_ids(Model *model, const char *name, size_t steps) {
    size_t input = model_add_input(model, name, (Shape){steps, 1, true});
    float *table = weights(model_add_from(model, LAYER_EMBEDDING, phrase("%s_embedding", name).text, &input, 1),
                           WEIGHT_KERNEL, IDS, IDS);
    for (size_t id = 1; id < IDS; id++)
        table[id * IDS + id] = 1;
    return model_last_value(model);
}

static size_t add_stack(Model *model, const char *name, const size_t *from, size_t count, bool pushes) {
    Layer *rnn = model_add_from(model, LAYER_RNN, name, from, count);
    rnn->activation = (Activation){ACTIVATION_LINEAR};
    float *kernel = weights(rnn, WEIGHT_KERNEL, IDS, UNITS), *shift = weights(rnn, WEIGHT_RECURRENT, UNITS, UNITS);
    for (size_t id = 0; pushes && id < IDS; id++)
        kernel[id * UNITS + IDS + id] = 1;
    for (size_t unit = IDS; unit < UNITS; unit++)
        shift[pushes ? (unit - IDS) * UNITS + unit : unit * UNITS + unit - IDS] = 1;
    return model_last_value(model);
}

static size_t add_final(Model *model, const char *name, size_t rnn) {
    model_add_from(model, LAYER_FINAL_STATE, name, &rnn, 1)->signal = SIGNAL_H;
    return model_last_value(model);
}

static size_t add_encoder(Model *model) {
    size_t embedded = add_ids(model, "source", 0);
    return add_final(model, "encoded", add_stack(model, "encoder", &embedded, 1, true));
}

static size_t add_decoder(Model *model, size_t steps, size_t state, bool looks_ahead) {
    size_t embedded = add_ids(model, "target", steps),
           rnn = add_stack(model, "decoder", (size_t[]){embedded, state}, 2, false);
    if (looks_ahead) {
        model->layers[rnn - 1].directions[0].reads_backwards = model->layers[rnn - 1].directions[0].writes_backwards =
            true;
        model->layers[rnn - 1].directions[0].weights[WEIGHT_KERNEL].values[STOP * UNITS + IDS] = 1;
        model->layers[rnn - 1].directions[0].weights[WEIGHT_KERNEL].values[3 * UNITS + IDS] = 1;
    }
    Layer *head = model_add_from(model, LAYER_DENSE, "next", &rnn, 1);
    float *kernel = weights(head, WEIGHT_KERNEL, UNITS, IDS);
    for (size_t id = 0; id < IDS; id++)
        kernel[id * IDS + id] = 10;
    weights(head, WEIGHT_BIAS, 1, IDS)[looks_ahead ? 3 : STOP] = 5;
    model_add_activation(model, (Activation){ACTIVATION_SOFTMAX});
    model_add_output(model, "next", model_last_value(model));
    return rnn;
}

static const char *saved(Model *model, const char *name) {
    Error error;
    const char *path = scratch_path(phrase("%s.safetensors", name).text);
    REQUIRE_OK(model_finish(model, &error) && model_save(model, path, &error), error);
    model_release(model);
    return path;
}

static const char *with_vocabularies(const char *path) {
    return kept(string_format("%s --vocab %s --output-vocab %s", path, scratch_text("source.txt", SOURCE),
                              scratch_text("target.txt", TARGET)));
}

static const char *whole(size_t steps, bool looks_ahead) {
    Model *model = model_new("whole", "test");
    add_decoder(model, steps, add_encoder(model), looks_ahead);
    return with_vocabularies(saved(model, "whole"));
}

static const char *decoder_alone(size_t steps) {
    Model *model = model_new("decoder", "test");
    size_t state = model_add_input(model, "state", (Shape){1, UNITS});
    model_add_output(model, "h", add_final(model, "h", add_decoder(model, steps, state, false)));
    return kept(string_format("%s --vocab %s", saved(model, "decoder"), scratch_text("target.txt", TARGET)));
}

static const char *encoder_alone(void) {
    Model *model = model_new("encoder", "test");
    model_add_output(model, "state", add_encoder(model));
    return kept(
        string_format("--encoder %s --source-vocab %s", saved(model, "encoder"), scratch_text("source.txt", SOURCE)));
}

static const char *text_of(const cJSON *report) {
    return json_string(report, "text", "none");
}

TEST(a_training_model_translates_from_the_start_token_to_the_stop_token) {
    const cJSON *report = run_json("decode %s --text 'three three four'", whole(0, false));
    assert_string_equal(text_of(report), "quatre trois trois");
    assert_string_equal(json_string(report, "ended", ""), "stop");
    assert_string_equal(text_of(run_json("decode %s --text 'three four' --count 1", whole(0, false))), "quatre");
    assert_string_equal(text_of(run_json("decode %s --text 'three four' --stop trois", whole(0, false))), "quatre");
    REQUIRE_CONTAINS(run_program("decode %s --text four", whole(0, false)).err, "begins with <s>");
}

TEST(an_open_length_grows_and_a_fixed_one_ends_the_text) {
    const cJSON *report = run_json("decode %s --text four --stop trois --count 40", whole(0, false));
    REQUIRE(cJSON_GetArraySize(json_get(report, "ids")) == 40);
    report = run_json("decode %s --text 'three three four'", whole(2, false));
    assert_string_equal(text_of(report), "quatre trois");
    assert_string_equal(json_string(report, "ended", ""), "full");
}

TEST(a_decoder_that_takes_its_state_gets_it_from_the_encoder) {
    for (size_t steps = 0; steps < 2; steps++)
        assert_string_equal(
            text_of(run_json("decode %s %s --source 'three four four'", decoder_alone(steps), encoder_alone())),
            "quatre quatre trois");
    assert_string_equal(text_of(run_json("decode %s --start '<s>' --stop '</s>'", decoder_alone(1))), "");
    Explorer *explorer = open_explorer("%s --text trois", decoder_alone(1));
    enter(explorer, kept(string_format("decode %s --source 'three four'", encoder_alone())));
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "<s> quatre trois");
}

TEST(what_cannot_be_translated_is_refused) {
    REQUIRE_REFUSAL(run_program("decode %s --text four", whole(4, true)), 1, "changes with the token after it");
    REQUIRE_REFUSAL(run_program("decode %s", whole(0, false)), 2, "say what to translate");
    REQUIRE_REFUSAL(run_program("decode %s %s --source four", whole(0, false), encoder_alone()), 2,
                    "has an encoder of its own");
    REQUIRE_REFUSAL(run_program("decode %s %s", decoder_alone(1), encoder_alone()), 2, "--source");
    REQUIRE_REFUSAL(run_program("decode %s --source four", decoder_alone(1)), 2, "go with --encoder");
}

TEST(the_explorer_translates_on_arrival_and_again_after_a_poke) {
    Explorer *explorer = open_explorer("%s --text 'three three four'", whole(0, false));
    enter(explorer, "view decode");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "translates it as ‘quatre trois trois’");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "three three four");
    enter(explorer, "seek 1; poke h[4] = 3");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "<s> quatre quatre trois");
    enter(explorer, "undo; layer encoder; goto 2; poke h[8] = 3");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "in the encoder, the text goes another way from token 1");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "<s> trois trois trois");
    enter(explorer, kept(string_format("save %s", scratch_path("saved.json"))));
    explorer = open_explorer("%s", scratch_path("saved.json"));
    enter(explorer, "view decode");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "<s> trois trois trois");
    enter(explorer, "decode four three");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "‘trois quatre’");
}

TEST(dates_come_out_in_iso_form) {
    assert_string_equal(text_of(run_json("decode --sample dates --text '4th of July 1776'")), "1776-07-04");
    assert_string_equal(text_of(run_json("decode --sample dates --index 2")), "1975-09-02");
    Explorer *explorer = open_explorer("--sample dates");
    enter(explorer, "view decode; input 2");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "‘1975-09-02’, as the label has it");
    enter(explorer, "input 23; input +1");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "but the label is");
    enter(explorer, "decode 9 may 1945");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "‘1945-05-09’");
    enter(explorer, "poke attention[3,7] = 1");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "<s>1949-05-09");
}

TEST(typed_text_is_followed_along_its_own_translation) {
    const cJSON *result = run_json("attention --sample dates --text '4th of july 1776'");
    Text answers = {0};
    for (const cJSON *check = json_get(result, "checks")->child; check; check = check->next)
        text_add(&answers, "%s", json_string(check, "answer", "?"));
    assert_string_equal(kept(text_take(&answers)), "1776-07-04</s>");
    Outcome outcome = run_program("predict --sample dates --text '9 may 1945' --text '2 june 1953'");
    REQUIRE(strstr(outcome.err, "the decoder reads what it wrote") && !strstr(outcome.err, "all zeros"));
    Explorer *explorer = open_explorer("--sample dates --range 0:5");
    enter(explorer, "text 9 may 1945");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "says 1945-05-09 </s>");
}

RUN_TESTS(CASE(typed_text_is_followed_along_its_own_translation),
          CASE(a_training_model_translates_from_the_start_token_to_the_stop_token),
          CASE(an_open_length_grows_and_a_fixed_one_ends_the_text),
          CASE(a_decoder_that_takes_its_state_gets_it_from_the_encoder), CASE(what_cannot_be_translated_is_refused),
          CASE(the_explorer_translates_on_arrival_and_again_after_a_poke), CASE(dates_come_out_in_iso_form))
