// Seeded keys, clicks and resizes over every view and sample, with jobs running. MONKEY_EVENTS asks for a longer run.
#include "app/job.h"
#include "rnnscope/memory.h"
#include "rnnscope/random.h"
#include "screen.h"

#include <stdlib.h>

enum { EVENTS_PER_SAMPLE = 400, FEW_INPUTS = 8 };

static void press_any_key(Explorer *explorer, Random *random) {
    static const char *const named[] = {"Enter", "Enter", "Escape", "Tab",  "Up",       "Down", "Left", "Right",
                                        "Space", "Home",  "End",    "BTab", "PageDown", "1",    "2",    "3",
                                        "4",     "5",     "6",      "m",    "M",        "r",    "a",    "u"};
    Phrase key = random_below(random, 2) ? phrase("%s", named[random_below(random, COUNT_OF(named))])
                                         : phrase("%c", (int)('!' + random_below(random, '~' - '!' + 1)));
    // Quitting ends the run, and the start screen and the lessons would soon leave the sample behind.
    if (!string_equal(key.text, "q") && !string_equal(key.text, "0") && !string_equal(key.text, "7"))
        explorer_key(explorer, key.text);
    explorer->prompt.open = false;
}

// Half of the jobs run to their end, and the others are cancelled a few events later.
static void tend_job(Explorer *explorer, Random *random, bool is_new) {
    Workspace *workspace = &explorer->workspace;
    Error ignored;
    bool finishes = is_new && random_below(random, 2) && workspace->session->data->count <= FEW_INPUTS &&
                    !string_equal(job_title(workspace->job), "fuzz");
    if (!finishes && random_below(random, 3))
        return;
    if (!finishes)
        job_cancel(workspace);
    job_collect(workspace, true, &ignored);
}

static void play_with(const char *sample, uint64_t seed, size_t events) {
    Explorer *explorer = open_explorer("--sample %s --range 0:%d --reference-range 0:20", sample, FEW_INPUTS);
    Workspace *workspace = &explorer->workspace;
    enter(explorer, kept(string_format("labels '%s'", scratch_path(phrase("%s.csv", sample).text))));
    Random random = random_stream(seed, 0);
    int width = 80, height = 24;
    for (size_t event = 0; event < events; event++) {
        bool was_idle = !workspace->job;
        size_t kind = random_below(&random, 20);
        if (kind == 0) {
            width = 56 + (int)random_below(&random, 110);
            height = 18 + (int)random_below(&random, 32);
        } else if (kind < 4) {
            int x = (int)random_below(&random, (size_t)width);
            explorer_click(explorer, x, 1 + (int)random_below(&random, (size_t)height - 1));
        } else {
            press_any_key(explorer, &random);
        }
        explorer_draw(explorer, width, height);
        if (workspace->job)
            tend_job(explorer, &random, was_idle);
        explorer_tick(explorer);
        explorer_update(explorer);
        explorer_draw(explorer, width, height);
        const State *state = &workspace->state;
        REQUIRE(state->position < state->source->count && state->cursor.step < state->source->steps);
        REQUIRE(state->cursor.cell < workspace->session->model->cell_count);
    }
    job_discard(workspace);
}

TEST(random_use_keeps_the_cursor_on_the_input) {
    static const char *const samples[] = {"latch", "sensor", "molecules", "reviews", "digits"};
    const char *asked = getenv("MONKEY_EVENTS");
    for (size_t k = 0; k < COUNT_OF(samples); k++)
        play_with(samples[k], k, asked ? strtoul(asked, NULL, 10) / COUNT_OF(samples) : EVENTS_PER_SAMPLE);
}

RUN_TESTS(CASE(random_use_keeps_the_cursor_on_the_input))
