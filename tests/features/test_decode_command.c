// `decode` and its view, on a model whose next token depends on the last one alone.
#include "app/job.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <math.h>
#include <unistd.h>

enum { IDS = 4 };

// After each token. The likeliest goes a, b, c, a; the fourth token follows itself.
static const float NEXT[IDS][IDS] = {
    {0.1F, 0.6F, 0.2F, 0.1F}, {0.2F, 0.05F, 0.7F, 0.05F}, {0.5F, 0.3F, 0.15F, 0.05F}, {0.1F, 0.1F, 0.1F, 0.7F}};

// Units 0 to 3 are the one-hot token, and the logits are log NEXT. Unit 4 counts the tokens, and is not read.
static const char *chain(const char *vocabulary) {
    Model *model = model_new("chain", "test");
    model->features = IDS;
    Layer *rnn = model_add(model, LAYER_RNN, "rnn");
    rnn->activation = (Activation){ACTIVATION_LINEAR};
    Tensor *weights = rnn->directions[0].weights;
    Error error;
    REQUIRE(tensor_allocate(&weights[WEIGHT_KERNEL], IDS, IDS + 1, &error) &&
            tensor_allocate(&weights[WEIGHT_RECURRENT], IDS + 1, IDS + 1, &error));
    for (size_t id = 0; id < IDS; id++)
        weights[WEIGHT_KERNEL].values[id * (IDS + 1) + id] = weights[WEIGHT_KERNEL].values[id * (IDS + 1) + IDS] = 1;
    weights[WEIGHT_RECURRENT].values[IDS * (IDS + 1) + IDS] = 1;
    Tensor *head = &model_add(model, LAYER_DENSE, "dense")->directions[0].weights[WEIGHT_KERNEL];
    REQUIRE(tensor_allocate(head, IDS + 1, IDS, &error));
    for (size_t k = 0; k < (size_t)IDS * IDS; k++)
        head->values[k] = logf(NEXT[k / IDS][k % IDS]);
    model_add_activation(model, (Activation){ACTIVATION_SOFTMAX});
    const char *path = scratch_path("chain.safetensors");
    REQUIRE_OK(model_finish(model, &error) && model_save(model, path, &error), error);
    model_release(model);
    return kept(string_format("%s --vocab %s", path, scratch_text("vocab.json", vocabulary)));
}

#define LETTERS "[\"a\", \"b\", \"c\", \"d\"]"

static const char *written(const char *vocabulary, const char *options) {
    return json_string(run_json("decode %s %s", chain(vocabulary), options), "text", "none");
}

TEST(the_likeliest_tokens_follow_the_prompt) {
    assert_string_equal(written(LETTERS, "--text da --count 5"), "bcabc");
    assert_string_equal(written(LETTERS, "--text a --stop a"), "bc");
    assert_string_equal(written(LETTERS, "--start c --count 2"), "ab");
    assert_string_equal(written(LETTERS, "--text a --count 0"), "");
    assert_string_equal(written("[\"one\", \"two\", \"three\", \"four\"]", "--text One --count 3"), "two three one");
    assert_string_equal(written("[\"a\", \"b\", \"\\n\", \"d\"]", "--text a --count 4"), "b\nab");
    assert_string_equal(written("[\"a\", \"b\", \"\\n\", \"d\"]", "--text a --stop \\n"), "b");
    const cJSON *report = run_json("decode %s --text a --count 2", chain(LETTERS));
    REQUIRE(cJSON_GetArrayItem(json_get(report, "ids"), 1)->valueint == 2);
    REQUIRE_NEAR(cJSON_GetArrayItem(json_get(report, "probabilities"), 1)->valuedouble, 0.7, 1e-6);
}

TEST(named_outputs_are_read_back_by_name) {
    const char *spaced = "[\"a\", \"b\", \" \", \"d\"]",
               *names = scratch_text("out.json", "[\"a\", \" \", \"b\", \"d\"]");
    assert_string_equal(written(spaced, kept(string_format("--text a --count 4 --output-vocab %s", names))), " a a");
    assert_string_equal(written(spaced, "--text a --count 4 --task language"), "b ab");
    const char *tags = scratch_text("tags.txt", "NOUN\nVERB\nADJ\nDET\n");
    REQUIRE_REFUSAL(run_program("decode %s --text a --output-vocab %s", chain(spaced), tags), 1, "'NOUN' is no token");
}

TEST(draws_are_in_proportion_to_a_power_of_the_probability) {
    for (int half = 1; half <= 4; half *= 2) {
        double temperature = half / 2.0, counts[IDS][IDS] = {{0}};
        const char *text = written(LETTERS, phrase("--text a --count 20000 --temperature %g", temperature).text);
        for (const char *at = text; at[1]; at++)
            counts[at[0] - 'a'][at[1] - 'a']++;
        for (size_t from = 0; from < IDS; from++) {
            double total = 0, draws = 0;
            for (size_t to = 0; to < IDS; to++) {
                total += pow(NEXT[from][to], 1 / temperature);
                draws += counts[from][to];
            }
            for (size_t to = 0; to < IDS; to++) {
                double p = pow(NEXT[from][to], 1 / temperature) / total;
                REQUIRE_NEAR(counts[from][to] / draws, p, 4 * sqrt(p * (1 - p) / draws));
            }
        }
    }
    const char *first = kept(string_copy(written(LETTERS, "--text a --temperature 1 --seed 5")));
    assert_string_equal(written(LETTERS, "--text a --temperature 1 --seed 5"), first);
    assert_string_not_equal(written(LETTERS, "--text a --temperature 1 --seed 6"), first);
}

TEST(what_cannot_be_written_from_is_refused) {
    const char *files = chain(LETTERS);
    REQUIRE_REFUSAL(run_program("decode --sample reviews --text good"), 1, "its outputs are not tokens");
    REQUIRE_REFUSAL(run_program("decode --sample latch"), 2, "--vocab FILE");
    REQUIRE_REFUSAL(run_program("decode %s", files), 2, "--text PROMPT");
    REQUIRE_REFUSAL(run_program("decode %s --text zz", files), 2, "no token that the vocabulary knows");
    REQUIRE_REFUSAL(run_program("decode %s --text a --text b", files), 2, "one prompt");
    REQUIRE_REFUSAL(run_program("decode %s --text a --stop z", files), 2, "'z' is no token");
}

static void require_shown(Explorer *explorer, const char *script, const char *part, const char *other) {
    enter(explorer, script);
    const char *screen = screen_text(explorer, 130, 36);
    REQUIRE_CONTAINS(screen, part);
    REQUIRE_CONTAINS(screen, other);
}

TEST(control_characters_are_escaped) {
    const char *files = chain("[\"a\", \"\\u001b\", \"c\", \"d\"]");
    REQUIRE_CONTAINS(run_program("decode %s --text a --count 3", files).out, "\\x1bca");
    Explorer *explorer = open_explorer("%s --text a", files);
    require_shown(explorer, "decode --count 3", "a\\x1bca", "next after ‘a’");
    REQUIRE(!strchr(screen_text(explorer, 80, 24), '\x1b'));
}

TEST(a_forced_token_or_a_poke_sends_the_text_another_way) {
    Explorer *explorer = open_explorer("%s --text da", chain(LETTERS));
    require_shown(explorer, "decode --count 8", "dabcabcabc ", "wrote 8 characters, each the likeliest");
    REQUIRE(value_of(explorer, "h[4]") == 10);
    require_shown(explorer, "seek 2", "next after ‘b’", "70.0%");
    require_shown(explorer, "candidate +1; force", "dababcabca ", "‘a’ forced, the text goes another way from token 3");
    require_shown(explorer, "", "before, from token 3", "dabcabcabc ");
    require_shown(explorer, "undo", "dabcabcabc ", "wrote 8 characters");
    require_shown(explorer, "force d", "dabddddddd ", "from token 3");
    require_shown(explorer, "undo; poke h[3] = 9", "dabddddddd ", "poke of h[3] at token 2, the text goes another");
    REQUIRE(value_of(explorer, "h[3]") == 9);
    require_shown(explorer, "poke clear", "dabcabcabc ", "Without the poke at token 2");
    require_shown(explorer, "undo; undo", "dabcabcabc ", "wrote 8 characters");
    require_shown(explorer, "redo", "dabddddddd ", "dabcabcabc ");
    require_shown(explorer, "undo; poke h[4] = 0", "the text is the same as before.", "dabcabcabc ");
    REQUIRE(!strstr(screen_text(explorer, 130, 36), "before, from"));
    require_shown(explorer, "seek end; decode --stop c", "dabcabcabcab ", "ends at the stop token, ‘c’");
    REQUIRE(value_of(explorer, "h[4]") == 9);
    REQUIRE_CONTAINS(refuse(explorer, "force z"), "no token");
    require_shown(explorer, "decode a --temperature 9", "of them the likeliest", "temperature 9, seed 0");
}

TEST(the_input_is_what_the_model_read_at_that_token) {
    Explorer *explorer = open_explorer("%s --text a --length 3", chain(LETTERS));
    enter(explorer, "decode --count 9; seek 1");
    REQUIRE(value_of(explorer, "h[4]") == 2 && value_of(explorer, "h[1]") == 1);
    enter(explorer, "seek 5; poke h[4] = 50; seek 7");
    REQUIRE(value_of(explorer, "h[4]") == 52);
    enter(explorer, "seek 8");
    REQUIRE(value_of(explorer, "h[4]") == 3);
    explorer = open_explorer("%s --text a", chain(LETTERS));
    enter(explorer, "decode --count 2500");
    REQUIRE(value_of(explorer, "h[4]") == 2501 && explorer->workspace.trace->steps < 2501);
    enter(explorer, "seek 999; poke h[4] = 0; seek 2000");
    REQUIRE(value_of(explorer, "h[4]") == 1001);
}

TEST(a_text_longer_than_the_data_can_be_attacked_and_explained) {
    static const char *const commands[] = {"attack", "explain", "explain --method gradients"};
    for (size_t k = 0; k < COUNT_OF(commands); k++) {
        Explorer *explorer = open_explorer("%s --text a", chain(LETTERS));
        enter(explorer, "decode --count 60");
        enter(explorer, commands[k]);
        REQUIRE(explorer->workspace.trace->steps == 61);
    }
}

TEST(a_setup_file_keeps_the_text) {
    const char *data = scratch_text("lines.txt", "ab\nca\n"), *path = scratch_path("case.json");
    Explorer *explorer = open_explorer("%s %s", chain(LETTERS), data);
    enter(explorer,
          kept(string_format("decode --count 6; seek 4; force d; poke h[4] = 20; seek 5; force c; save %s", path)));
    explorer = open_explorer("%s", path);
    require_shown(explorer, "", "abcabcca ", "after token 5");
    REQUIRE(value_of(explorer, "h[4]") == 21);
}

TEST(writing_can_be_watched_stopped_and_undone) {
    Explorer *explorer = open_explorer("%s --text a", chain(LETTERS));
    Workspace *workspace = &explorer->workspace;
    int wake[2];
    REQUIRE(pipe(wake) == 0);
    workspace_set_wake(workspace, wake[1]);
    explorer_enter(explorer, "set decode.speed 200; decode --count 100000");
    while (!strstr(screen_text(explorer, 80, 24), "abcab")) {
        REQUIRE(read(wake[0], &(char){0}, 1) == 1);
        explorer_update(explorer);
    }
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "is writing");
    explorer_key(explorer, "Left");
    REQUIRE(!workspace->job && value_of(explorer, "h[4]") >= 4);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "each the likeliest");
    explorer_enter(explorer, "decode");
    explorer_enter(explorer, "undo; undo");
    require_shown(explorer, "", "type a prompt", "decode");
    REQUIRE(workspace_on_data(workspace));
    workspace_set_wake(workspace, -1);
    close(wake[0]);
    close(wake[1]);
}

RUN_TESTS(CASE(a_text_longer_than_the_data_can_be_attacked_and_explained), CASE(named_outputs_are_read_back_by_name),
          CASE(the_likeliest_tokens_follow_the_prompt), CASE(draws_are_in_proportion_to_a_power_of_the_probability),
          CASE(what_cannot_be_written_from_is_refused), CASE(control_characters_are_escaped),
          CASE(a_forced_token_or_a_poke_sends_the_text_another_way),
          CASE(the_input_is_what_the_model_read_at_that_token), CASE(a_setup_file_keeps_the_text),
          CASE(writing_can_be_watched_stopped_and_undone))
