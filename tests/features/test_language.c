// Language models and taggers, on a model whose every probability is known.

#include "tests/support/program.h"
#include "tests/support/screen.h"
#include "ui/input/panels.h"

#include <math.h>

// A state_dict whose weights are zero, so that its logits are its last bias: ln 1/2, ln 1/4, then ln 1/8 for the
// others.
static const char *constant_model(size_t ids) {
    const struct {
        const char *name;
        size_t rows, columns;
    } tensors[] = {{"embedding.weight", ids, 2},
                   {"lstm.weight_ih_l0", 12, 2},
                   {"lstm.weight_hh_l0", 12, 3},
                   {"fc.weight", ids, 3},
                   {"fc.bias", ids}};
    Text header = {0}, file = {0};
    size_t count = 0;
    for (size_t k = 0; k < COUNT_OF(tensors); k++) {
        size_t rows = tensors[k].rows, columns = tensors[k].columns, end = count + rows * MAX(columns, 1);
        text_add(&header, "%s\"%s\":{\"dtype\":\"F32\",\"shape\":[%zu%s],\"data_offsets\":[%zu,%zu]}", k ? "," : "{",
                 tensors[k].name, rows, columns ? phrase(",%zu", columns).text : "", 4 * count, 4 * end);
        count = end;
    }
    text_add(&header, "}");
    float *values = NEW(float, count);
    for (size_t id = 0; id < ids; id++)
        values[count - ids + id] = -logf(2) * (float)MIN(id + 1, 3);
    text_add_bytes(&file, &(uint64_t){header.length}, sizeof(uint64_t));
    text_add_bytes(&file, header.bytes, header.length);
    text_add_bytes(&file, values, count * sizeof(float));
    const char *path = scratch_file(phrase("constant%zu.safetensors", ids).text, file.bytes, file.length);
    free(values);
    text_free(&header);
    text_free(&file);
    return path;
}

static const char *characters(const char *text, const char *head) {
    return kept(string_format("%s %s --vocab %s --head %s --task language", constant_model(4),
                              scratch_text("text.txt", text),
                              scratch_text("characters.json", "[\"\\n\", \"a\", \"b\", \"c\"]"), head));
}

static double figure(const cJSON *report, const char *key) {
    return json_number(report, key, NAN);
}

// Its targets in windows of 3 cost 1, 2, 1 and 2, 3, 1 bits, and the last two characters fill no window.
#define TEXT "b\na\nac\nbb"

TEST(id_0_counts_and_a_window_without_a_target_is_left_out) {
    const cJSON *report = run_json("predict %s --window 3", characters(TEXT, "all"));
    REQUIRE(figure(report, "count") == 2 && figure(report, "targets") == 6 && figure(report, "accuracy") == 0.5);
    REQUIRE_NEAR(figure(report, "perplexity"), exp2(10 / 6.0), 1e-5);
    REQUIRE_NEAR(figure(report, "unigram_perplexity"), pow(2 * 2 * 2 * 3 * 3 * 6, 1 / 6.0), 1e-5);
    report = run_json("predict %s --window 3 --range 1:2 --state carry", characters(TEXT, "all"));
    REQUIRE_NEAR(figure(report, "perplexity"), 4, 1e-5);
    REQUIRE(figure(run_json("predict %s --window 3 --stride 2", characters(TEXT, "all")), "count") == 3);
}

TEST(a_model_that_answers_once_is_judged_on_the_token_after_each_window) {
    const cJSON *report = run_json("predict %s --window 3", characters(TEXT, "last,linear"));
    REQUIRE(figure(report, "count") == 6);
    REQUIRE_NEAR(figure(report, "perplexity"), exp2((1 + 2 + 3 + 1 + 3 + 3) / 6.0), 1e-5);
}

TEST(a_line_break_parts_words_and_the_outputs_may_be_numbered_otherwise) {
    const char *files = kept(string_format("%s %s --vocab %s --head all --task language --window 2", constant_model(4),
                                           scratch_text("words.txt", "one\ntwo two\n"),
                                           scratch_text("in.txt", "one\ntwo\nthree\nfour\n")));
    REQUIRE_NEAR(figure(run_json("predict %s", files), "perplexity"), 4, 1e-5);
    const char *outputs = scratch_text("out.txt", "two\none\nthree\nfour\n");
    REQUIRE_NEAR(figure(run_json("predict %s --output-vocab %s", files, outputs), "perplexity"), 2, 1e-5);
    REQUIRE_REFUSAL(run_program("predict %s --output-vocab %s", files, scratch_text("few.txt", "one\nsix\n")), 1,
                    "has 'two'");
}

TEST(thresholds_warnings_and_refusals) {
    const char *files = characters(TEXT, "all");
    REQUIRE(run_program("predict %s --window 3 --fail-over 3.2 --fail-under 0.5", files).status == 0);
    REQUIRE(run_program("predict %s --window 3 --fail-over 3.1", files).status == 3);
    REQUIRE(run_program("predict %s --window 3 --fail-under 0.6", files).status == 3);
    REQUIRE_REFUSAL(run_program("predict %s", files), 2, "--window");
    REQUIRE_REFUSAL(run_program("predict %s --window 9", files), 1, "too few for a window of 9");
    REQUIRE_REFUSAL(run_program("predict %s --window 3 --length 3", files), 2, "--window in the place of --length");
    const char *rare = "bcbcbcbcbcbcbcbcbcbcbcbcbcbcbcbcbcbcbcbcb",
               *common = "a\na\na\na\na\na\na\na\na\na\na\na\na\na\na\na\na\na\na\na\na";
    REQUIRE_CONTAINS(run_program("predict %s --window 4", characters(rare, "all")).err, "no better than guessing (4)");
    REQUIRE(!json_get(run_json("predict %s --window 4", characters(common, "all")), "warning"));
}

TEST(errors_lists_the_most_surprising_place_with_text_from_before_its_window) {
    const cJSON *worst = json_get(run_json("errors %s --window 3", characters(TEXT, "all")), "errors")->child;
    REQUIRE(figure(worst, "input") == 1 && figure(worst, "step") == 1 && figure(worst, "rank") == 4);
    REQUIRE_NEAR(figure(worst, "surprise"), 3, 1e-5);
    assert_string_equal(json_string(worst, "context", ""), "b↵a↵a");
    assert_string_equal(json_string(worst, "label", ""), "c");
    run_json("predict %s --window 3 --out %s", characters(TEXT, "all"), scratch_path("scores.csv"));
    REQUIRE_CONTAINS(read_text(scratch_path("scores.csv")), "\n1,1,↵,c,0.5,3,4\n");
}

TEST(step_ranks_the_true_token_and_the_tint_falls_on_the_token_that_surprised) {
    Explorer *explorer = open_explorer("%s --window 3", characters(TEXT, "all"));
    enter(explorer, "input 1; goto 1; set tint surprise");
    const char *screen = screen_text(explorer, 130, 36);
    REQUIRE_CONTAINS(screen, "c ranks 4 of 4: 3.0 bits");
    REQUIRE_CONTAINS(screen, "input 1 · perplexity 4 ");
    REQUIRE_CONTAINS(screen, "surprise in bits");
    DrawContext context = draw_context(explorer, NULL);
    Tint tint = context_tint(&context);
    REQUIRE_ALL_NEAR(tint.steps, ((float[]){0, 2, 3}), 3, 1e-5);
    tint_free(&tint);
    enter(explorer, "goto 2");
    REQUIRE_CONTAINS(screen_text(explorer, 130, 36), "↵ ranks 1 of 4: 1.0 bits");
    enter(explorer, "text ab; goto end");
    REQUIRE_CONTAINS(screen_text(explorer, 130, 36), "no true token");
}

TEST(a_tagger_shows_its_tags_and_marks_the_wrong_ones) {
    const char *files = kept(string_format(
        "%s %s --vocab %s --head all --labels %s --output-vocab %s", constant_model(4),
        scratch_text("sentences.txt", "dogs chase cats\ncats chase dogs\n"),
        scratch_text("tagged.txt", "<pad>\ndogs\nchase\ncats\n"), scratch_text("tags.csv", "0,1,0\n0,1,-100\n"),
        scratch_text("tags.txt", "noun\nverb\nadverb\nother\n")));
    const cJSON *noun = json_get(run_json("predict %s", files), "tags")->child;
    assert_string_equal(json_string(noun, "tag", ""), "noun");
    REQUIRE(figure(noun, "steps") == 3 && figure(noun, "given") == 5 && figure(noun, "right") == 3);
    const char *screen = screen_text(open_explorer("%s", files), 80, 24);
    REQUIRE_CONTAINS(screen, "1 of 3 tags wrong");
    REQUIRE_CONTAINS(screen, "dogs chase     cats");
    REQUIRE_CONTAINS(screen, "noun noun≠verb noun");
}

TEST(a_large_vocabulary_is_scored_as_it_goes_or_refused) {
    enum { IDS = 5000, TOKENS = 10011 };
    Text words = {0}, text = {0};
    for (size_t k = 0; k < TOKENS; k++) {
        text_add(&words, "%s", k < IDS ? phrase("w%zu\n", k).text : "");
        text_add(&text, "w0 ");
    }
    const char *files = kept(string_format("%s %s --vocab %s --head all --task language --window 10",
                                           constant_model(IDS), scratch_text("long.txt", kept(text_take(&text))),
                                           scratch_text("many.txt", kept(text_take(&words)))));
    REQUIRE_NEAR(figure(run_json("predict %s", files), "perplexity"), 2 * (0.75 + (IDS - 2) / 8.0), 0.01);
    REQUIRE_REFUSAL(run_program("rank %s --method gini", files), 1, "--range");
    REQUIRE_REFUSAL(run_program("attack %s", files), 1, "--range");
    REQUIRE_REFUSAL(run_program("trace %s --out %s", files, scratch_path("trace.npz")), 1, "--range");
}

TEST(train_makes_a_vocabulary_with_the_line_break_and_needs_the_state_to_count) {
    Text text = {0};
    for (int k = 0; k < 200; k++)
        text_add(&text, "aaaaa\n");
    const char *data = scratch_text("count.txt", kept(text_take(&text))), *model = scratch_path("count.safetensors");
    const char *options = "--task language --tokens char --window 4 --epochs 30 --batch 8 --rate 0.03 --threads 1";
    REQUIRE(figure(run_json("train %s %s --layers embedding:4,gru:8", data, options), "perplexity") > 1.2);
    double trained = figure(
        run_json("train %s %s --layers embedding:4,gru:8 --state carry --out %s", data, options, model), "perplexity");
    REQUIRE(trained < 1.05);
    REQUIRE(trained ==
            figure(run_json("predict %s %s --task language --vocab %s", model, data, scratch_path("count.vocab.json")),
                   "perplexity"));
    REQUIRE_REFUSAL(run_program("train %s %s --layers embedding:4,gru:8,dense:3", data, options), 1, "dense:4");
}

RUN_TESTS(CASE(id_0_counts_and_a_window_without_a_target_is_left_out),
          CASE(a_model_that_answers_once_is_judged_on_the_token_after_each_window),
          CASE(a_line_break_parts_words_and_the_outputs_may_be_numbered_otherwise),
          CASE(thresholds_warnings_and_refusals),
          CASE(errors_lists_the_most_surprising_place_with_text_from_before_its_window),
          CASE(step_ranks_the_true_token_and_the_tint_falls_on_the_token_that_surprised),
          CASE(a_tagger_shows_its_tags_and_marks_the_wrong_ones),
          CASE(a_large_vocabulary_is_scored_as_it_goes_or_refused),
          CASE(train_makes_a_vocabulary_with_the_line_break_and_needs_the_state_to_count))
