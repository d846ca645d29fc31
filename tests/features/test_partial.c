// Patching and searching that are looked at, or stopped, before their end.
#include "features/compare/compare.h"
#include "rnnscope/methods/find.h"
#include "tests/support/hand_model.h"
#include "tests/support/screen.h"

#include <math.h>

typedef struct {
    Progress progress;
    PatchPlan *plan;
    Patches seen;
} Watcher;

static void stop_after_some(Progress *progress) {
    Watcher *watcher = progress->context;
    if (progress->done < 20 || progress->cancelled)
        return;
    watcher->seen = patches_so_far(watcher->plan);
    progress->cancelled = true;
}

TEST(partial_patches_are_coarse_and_equal_to_the_finished_ones) {
    Explorer *explorer = open_explorer("--sample digits --range 0:200 --reference-range 0:9");
    enter(explorer, "compare 8 115");
    CompareState *comparison = comparison_of(&explorer->workspace);
    const Patches *whole = &comparison->patches;
    REQUIRE(whole->kinds == 5 && whole->tried == whole->planned && !comparison->partial.kinds);
    REQUIRE(!strstr(screen_text(explorer, 80, 24), "artial"));

    Watcher watcher = {
        {.changed = stop_after_some, .context = &watcher},
        patch_plan(comparison->trace, explorer->workspace.trace, &comparison->unpoked_pair, &comparison->oracle)};
    Error error;
    REQUIRE_OK(patches_measure(watcher.plan, (Workers){1, &watcher.progress}, &error), error);
    Patches *seen = &watcher.seen;
    REQUIRE(seen->tried == 24 && seen->planned == whole->planned && !seen->units_needed);
    // Each signal throughout, then the last of 28 steps, and those 16, 8 and 24 before it.
    for (size_t step = 0; step < 28; step++) {
        float share = seen->by_step[step].share;
        REQUIRE(step % 8 == 3 ? share == whole->by_step[step].share : isnan(share));
    }
    REQUIRE(seen->by_kind[4].share == whole->by_kind[4].share && isnan(seen->by_unit[0].share));
    patch_plan_free(watcher.plan);

    patches_free(&comparison->patches);
    comparison->partial = *seen;
    const char *screen = screen_text(explorer, 120, 36);
    REQUIRE(strstr(screen, "partial: ") && strstr(screen, "Partial: 24 of") && strstr(screen, "patch f"));
    REQUIRE(!strstr(screen, "carries most"));
}

static void cancel_at_once(Progress *progress) {
    progress->cancelled = true;
}

static void cancel_after_some(Progress *progress) {
    progress->cancelled = progress->done >= 20;
}

TEST(an_interrupted_compare_reports_what_there_is) {
    Session *session = open_explorer("--sample digits --range 0:200 --reference-range 0:9")->workspace.session;
    const Command *command = command_find("compare");
    Arguments options = {0};
    arguments_set(&options, "pair", "8,115");
    arguments_set(&options, "threads", "1");
    for (int interrupted = 0; interrupted < 2; interrupted++) {
        Progress progress = {.changed = interrupted ? cancel_after_some : NULL};
        Request request = {session, &session->setup, &options, .workers.progress = &progress};
        Report report = report_new();
        Error error;
        REQUIRE_OK(command_run(command, &request, &report, &error), error);
        REQUIRE(json_bool(report.json, "partial", false) == interrupted);
        REQUIRE(interrupted ? cJSON_GetArraySize(json_get(report.json, "patches")) == 24
                            : progress.done == progress.total && progress.done > 200);
        const char *text = kept(strings_join(&report.lines, " "));
        REQUIRE((strstr(text, "Partial: 24 of") != NULL) == interrupted);
        REQUIRE((strstr(text, "carries most") == NULL) == interrupted);
        report_free(&report);
    }
    arguments_free(&options);
}

TEST(a_cancelled_search_lists_no_input_that_it_did_not_search) {
    const Session *session = open_explorer("%s %s", hand_model(), hand_data())->workspace.session;
    Query query = {0, SIGNAL_C, duplicate(&(size_t){0}, 1, sizeof(size_t)), 1};
    Error error;
    REQUIRE(query_like_input(&query, session->engine, (SampleRef){session->data}, (Range){1, 4}, (Workers){1}, &error));
    REQUIRE_ALL_NEAR(query.pattern, ((const float[]){2, -1, -0.5F}), 3, 0);
    Match *matches;
    size_t count;
    Progress progress = {.changed = cancel_at_once};
    REQUIRE(find_matches(session->engine, session->data, &query, (Workers){1, &progress}, &matches, &count, &error));
    assert_int_equal(count, 0);
    free(matches);
    query_free(&query);
}

static void read_and_cancel(const Inputs *inputs, size_t index, float *x) {
    memset(x, 0, inputs->steps * sizeof(float));
    if (index == 100)
        ((Progress *)inputs->source)->cancelled = true;
}

static void count_inputs(void *context, Run *run, size_t first, size_t worker) {
    (void)first, (void)worker;
    *(size_t *)context += run->count;
}

TEST(a_block_that_is_dropped_is_neither_visited_nor_counted) {
    const Session *session = open_explorer("%s", hand_model())->workspace.session;
    Progress progress = {0};
    size_t visited = 0, done;
    BatchPass pass = {session->engine,      {500, 5, 1, read_and_cancel, &progress}, KEEP_NONE, count_inputs, &visited,
                      .stops_at_once = true};
    REQUIRE(batch_pass_run(&pass, (Workers){1, &progress}, &done, &(Error){0}));
    REQUIRE(done == visited && done > 0 && done <= 100);
}

RUN_TESTS(CASE(an_interrupted_compare_reports_what_there_is),
          CASE(a_block_that_is_dropped_is_neither_visited_nor_counted),
          CASE(partial_patches_are_coarse_and_equal_to_the_finished_ones),
          CASE(a_cancelled_search_lists_no_input_that_it_did_not_search))
