// Carried state in the commands and the explorer. The fixture has nine inputs of three steps, and Keras's answers.
#include "app/job.h"
#include "app/stream.h"
#include "rnnscope/base/random.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/methods/summary.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <math.h>

extern const Feature debug_feature;

static const char *fixture(const char *name) {
    return source_path(phrase("tests/fixtures/setup/stateful/%s", name).text);
}

static const char *files(void) {
    return kept(string_format("%s %s", fixture("model.keras"), fixture("x.npy")));
}

static const float *keras(const char *name) {
    return read_floats(fixture(name), NULL, &(size_t){0});
}

static const float *outputs_of(const char *arguments) {
    const char *out = scratch_path("y.npy");
    run_json("predict %s --out %s", arguments, out);
    return read_floats(out, NULL, &(size_t){0});
}

static void require_answer(Explorer *explorer, size_t input, const char *answers) {
    REQUIRE(explorer->workspace.state.position == input);
    REQUIRE_NEAR(*trace_answer(explorer->workspace.trace), keras(answers)[input], 1e-5);
}

static void require_at(Explorer *explorer, size_t input, size_t step) {
    require_answer(explorer, input, "carried.npy");
    REQUIRE(explorer->workspace.state.cursor.step == step);
}

static void move(Explorer *explorer, size_t by, bool forward) {
    enter(explorer, phrase("%s %zu", forward ? "step" : "back", by).text);
}

TEST(a_stateful_model_answers_as_in_keras) {
    REQUIRE_ALL_NEAR(outputs_of(files()), keras("carried.npy"), 9, 1e-5);
    REQUIRE_ALL_NEAR(outputs_of(kept(string_format("%s --range 5:9", files()))), keras("carried.npy") + 5, 4, 1e-5);
    REQUIRE_ALL_NEAR(outputs_of(kept(string_format("%s --state reset", files()))), keras("reset.npy"), 9, 1e-5);
    REQUIRE_CONTAINS(run_program("info %s", files()).out, "stateful lstm: input k starts in the state that input k-1");
    REQUIRE_CONTAINS(run_program("info %s --state reset", files()).out, "each input starts from zeros");
    REQUIRE(!strstr(run_program("info --sample latch").out, "--state"));
}

TEST(what_cannot_be_carried_is_refused) {
    REQUIRE_REFUSAL(
        run_program("info %s --state carry", source_path("tests/fixtures/zoo/keras2-go-backwards/model.h5")), 2,
        "reads backwards");
    float x[3 * 3 * 2] = {[8] = NAN};
    const char *path = scratch_path("gap.npy");
    Array array = array_of(TYPE_F32, x, 3, (size_t[]){3, 3, 2});
    REQUIRE(npy_write(path, &array, &(Error){0}));
    REQUIRE_REFUSAL(run_program("predict %s %s --range 2:3", fixture("model.keras"), path), 1, "input 1, step 1");
    run_json("predict %s %s --range 2:3 --state reset", fixture("model.keras"), path);
}

TEST(a_version_1_setup_still_resets) {
    require_answer(open_explorer("%s", fixture("version-2.json")), 5, "carried.npy");
    require_answer(open_explorer("%s --state carry", fixture("version-1.json")), 5, "carried.npy");
    Explorer *explorer = open_explorer("%s", fixture("version-1.json"));
    require_answer(explorer, 5, "reset.npy");
    const char *saved = scratch_path("saved.json");
    enter(explorer, kept(string_format("save %s", saved)));
    require_answer(open_explorer("%s", saved), 5, "reset.npy");
    enter(open_explorer("%s", files()), kept(string_format("input 5; save %s", saved)));
    require_answer(open_explorer("%s", saved), 5, "carried.npy");
}

TEST(a_suite_keeps_the_states_of_its_seeds) {
    const char *suite = scratch_path("suite.npz"), *model = fixture("model.keras");
    // Nothing so near changes the answer, so each row is its seed.
    run_json("attack %s --range 3:9 --radius 1e-6 --out %s", files(), suite);
    REQUIRE_ALL_NEAR(outputs_of(kept(string_format("%s %s --range 2:6", model, suite))), keras("carried.npy") + 5, 4,
                     1e-5);
    REQUIRE_ALL_NEAR(outputs_of(kept(string_format("%s %s --state reset", model, suite))), keras("reset.npy") + 3, 6,
                     1e-5);
    run_json("attack %s --state reset --radius 1e-6 --out %s", files(), suite);
    REQUIRE_ALL_NEAR(outputs_of(kept(string_format("%s %s", model, suite))), keras("reset.npy"), 9, 1e-5);
    REQUIRE_CONTAINS(run_program("info %s %s", model, suite).out, "stores no states");
}

// An attack stops just past the move that counts, which it would miss if it had worked from another state.
TEST(an_attack_works_from_the_carried_state) {
    const char *suite = scratch_path("attacked.npz");
    REQUIRE(json_number(run_json("attack %s --set oracle.delta=0.02 --out %s", files(), suite), "found", 0) == 9);
    const float *moved = outputs_of(kept(string_format("%s %s", fixture("model.keras"), suite)));
    for (size_t k = 0; k < 9; k++)
        REQUIRE_NEAR(fabsf(moved[k] - keras("carried.npy")[k]), 0.021, 0.00101);
}

TEST(coverage_measures_the_first_change_from_the_carried_state) {
    Explorer *explorer = open_explorer("%s", files());
    const Session *session = explorer->workspace.session;
    Summaries summaries;
    Error error;
    REQUIRE_OK(summarise_dataset(&summaries, session->engine, session->data, 0, false, (Workers){2}, &error), error);
    for (size_t k = 0; k < 9; k++) {
        StepSummary before = k ? summary_of(&summaries, k - 1).steps[2] : (StepSummary){0};
        REQUIRE(summary_of(&summaries, k).initial->pos == before.pos);
        REQUIRE(summary_of(&summaries, k).initial->neg == before.neg);
    }
    summaries_free(&summaries);
}

TEST(stepping_goes_on_into_the_next_input) {
    Explorer *explorer = open_explorer("%s --range 0:8", files());
    move(explorer, 2, true);
    double last = value_of(explorer, "c[3]");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "began with empty memory");
    move(explorer, 1, true);
    require_at(explorer, 1, 0);
    REQUIRE_NEAR(value_of(explorer, "c[3] - dc[3]"), last, 1e-5);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "state from input 0");
    move(explorer, 10, true);
    require_at(explorer, 4, 1);
    move(explorer, 5, false);
    require_at(explorer, 2, 2);
    move(explorer, 1000, true);
    require_at(explorer, 7, 2);
    move(explorer, 1000, false);
    require_at(explorer, 0, 0);
    explorer = open_explorer("%s --state reset", files());
    move(explorer, 10, true);
    require_answer(explorer, 0, "reset.npy");
}

TEST(continue_leaves_an_input_only_for_a_breakpoint) {
    Explorer *explorer = open_explorer("%s", files());
    REQUIRE_CONTAINS(enter(explorer, "continue; continue"), "end of input 1");
    enter(explorer, "break when input == 6 and step == 0; continue");
    require_at(explorer, 6, 0);
    enter(explorer, "delete; play");
    require_at(explorer, 8, 2);
}

TEST(pokes_and_edits_start_from_the_carried_state) {
    Explorer *explorer = open_explorer("%s", files());
    enter(explorer, "input 4; poke c[3] = c[3]; continue");
    REQUIRE_NEAR(*trace_answer(explorer->workspace.unpoked), keras("carried.npy")[4], 1e-5);
    move(explorer, 1, true);
    require_at(explorer, 4, 2);
    REQUIRE(explorer->workspace.state.poke_count == 1);

    enter(explorer, "poke clear; goto 0");
    double first = value_of(explorer, "c[3]");
    const char *saved = scratch_path("edited.json");
    enter(explorer, kept(string_format("goto 2; value 0 5; goto 0; save %s", saved)));
    REQUIRE(!workspace_on_data(&explorer->workspace) && value_of(explorer, "c[3]") == first);
    REQUIRE(value_of(open_explorer("%s", saved), "c[3]") == first);
}

// y is a fading sum of all earlier x, with a deviation of 1. The part of it that lies before a window of two is 0.81.
static const char *fading_series(const char *name, size_t rows, size_t series) {
    Text csv = {0};
    Random random = random_stream(rows, 0);
    double y = 0;
    text_add(&csv, "site,x,y\n");
    for (size_t row = 0; row < rows; row++) {
        int x = random_below(&random, 2) ? 1 : -1;
        text_add(&csv, "s%zu,%d,%f\n", row * series / rows, x, y);
        y = 0.9 * y + sqrt(1 - 0.81) * x;
    }
    return scratch_text(name, kept(text_take(&csv)));
}

static const char *const FADING = "--input x --labels y --window 2 --task regress";

TEST(training_learns_what_only_the_state_can_hold) {
    const char *data = fading_series("fading.csv", 1001, 1), *model = scratch_path("fading.safetensors");
    const char *training =
        kept(string_format("train %s %s --layers gru:12,dense:1 --batch 8 --rate 0.03", data, FADING));
    REQUIRE(json_number(run_json("%s --stride 2", training), "rmse", 0) > 0.6);
    double rmse = json_number(run_json("%s --state carry --threads 1 --out %s", training, model), "rmse", 1);
    REQUIRE(rmse < 0.2);
    REQUIRE(json_number(run_json("predict %s %s %s", model, data, FADING), "rmse", 1) == rmse);
    REQUIRE(json_number(run_json("predict %s %s %s --state reset", model, data, FADING), "rmse", 0) > 0.6);
    const char *wide = "--state carry --batch 40 --epochs 2";
    double loss = json_number(run_json("%s %s --threads 1", training, wide), "loss", 0);
    REQUIRE(json_number(run_json("%s %s --threads 3", training, wide), "loss", 1) == loss);
}

TEST(a_series_is_not_stepped_out_of) {
    const char *data = fading_series("two.csv", 20, 2);
    Explorer *explorer = open_explorer("%s %s --group site --input x,y --labels y", fixture("model.keras"), data);
    move(explorer, 100, true);
    REQUIRE(explorer->workspace.state.position == 2 && explorer->workspace.session->data->count == 6);
    enter(explorer, "input 3; goto 0");
    REQUIRE(value_of(explorer, "c[3] - dc[3]") == 0);
}

TEST(a_far_jump_is_a_job) {
    const char *data = fading_series("long.csv", 30001, 1);
    const char *line = kept(string_format("%s %s --input x,y", fixture("model.keras"), data));
    float right = *outputs_of(kept(string_format("%s --range 9000:9001", line)));
    Explorer *explorer = open_explorer("%s", line);
    Workspace *workspace = &explorer->workspace;
    // Without the first pass, which might get there first.
    debug_feature.free_state(workspace);
    Dataset *stream = workspace->session->data;
    carried_return(stream);
    dataset_carry(stream, workspace->session->engine, 1 << 16);
    Error error;
    REQUIRE_OK(workspace_go_to_input(workspace, 9000, &error), error);
    REQUIRE(workspace->job && workspace->state.position == 0);
    REQUIRE_OK(job_collect(workspace, true, &error), error);
    REQUIRE(workspace->state.position == 9000 && *trace_answer(workspace->trace) == right);
    REQUIRE_OK(workspace_go_to_input(workspace, 4000, &error), error);
    REQUIRE(!workspace->job && workspace->state.position == 4000);
}

static bool do_nothing(UNUSED const Request *request, UNUSED Report *report, UNUSED Error *error) {
    return true;
}

static size_t warnings_of(unsigned flags, const char *state) {
    Session *session = open_explorer("%s --state %s", files(), state)->workspace.session;
    Request request = {session, &session->setup, &session->setup.options};
    Report report = report_new();
    REQUIRE(command_run(&(Command){"new", .flags = flags, .run = do_nothing}, &request, &report, &(Error){0}));
    size_t count = report.notes.count;
    report_free(&report);
    return count;
}

TEST(a_command_that_may_not_carry_says_so) {
    REQUIRE(warnings_of(0, "carry") == 1 && !warnings_of(CARRIES_STATE, "carry") && !warnings_of(0, "reset"));
}

RUN_TESTS(CASE(a_stateful_model_answers_as_in_keras), CASE(what_cannot_be_carried_is_refused),
          CASE(a_version_1_setup_still_resets), CASE(a_suite_keeps_the_states_of_its_seeds),
          CASE(an_attack_works_from_the_carried_state), CASE(coverage_measures_the_first_change_from_the_carried_state),
          CASE(stepping_goes_on_into_the_next_input), CASE(continue_leaves_an_input_only_for_a_breakpoint),
          CASE(pokes_and_edits_start_from_the_carried_state), CASE(training_learns_what_only_the_state_can_hold),
          CASE(a_series_is_not_stepped_out_of), CASE(a_far_jump_is_a_job), CASE(a_command_that_may_not_carry_says_so))
