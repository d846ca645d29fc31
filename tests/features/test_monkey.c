// Seeded keys, clicks and resizes over every view and sample, with jobs running. MONKEY_EVENTS asks for a longer run.
#include "app/job.h"
#include "features/perturb/perturb.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/random.h"
#include "tests/support/screen.h"
#include "ui/view.h"

#include <stdlib.h>
#include <unistd.h>

// Play comes in bouts, each from a fresh sample in one view, since the start screen and the lessons lead elsewhere.
enum { USUAL_EVENTS = 2000, FEW_INPUTS = 8, MOST_VIEWS = 32 };
static const char *const samples[] = {"latch", "sensor", "molecules", "reviews", "digits", "prose", "dates"};

typedef struct {
    size_t in_view[MOST_VIEWS], beside_a_job;
} Reach;

static void press_any_key(Explorer *explorer, Random *random) {
    static const char *const named[] = {"Enter", "Enter", "Escape", "Tab",  "Up",       "Down", "Left", "Right",
                                        "Space", "Home",  "End",    "BTab", "PageDown", "1",    "2",    "3",
                                        "4",     "5",     "6",      "m",    "M",        "r",    "a",    "u"};
    Phrase key = random_below(random, 2) ? phrase("%s", named[random_below(random, COUNT_OF(named))])
                                         : phrase("%c", (int)('!' + random_below(random, '~' - '!' + 1)));
    explorer_key(explorer, key.text);
    explorer->prompt.open = false;
}

// A third of the small jobs are waited for. The others run beside the events that follow, until one cancels them.
static void tend_job(Explorer *explorer, Random *random, bool is_new) {
    Workspace *workspace = &explorer->workspace;
    Error ignored;
    size_t status = random_below(random, 12);
    const Dataset *data = workspace->session->data;
    if (workspace->job && status == 0)
        job_cancel(workspace);
    else if (!workspace->job || !is_new || status > 4 || !data || data->count > FEW_INPUTS ||
             string_equal(job_title(workspace->job), "fuzz"))
        return;
    job_collect(workspace, true, &ignored);
}

static void play_bout(const char *sample, const View *view, Random random, size_t events, Reach *reach) {
    Explorer *explorer = open_explorer("--sample %s --range 0:%d --reference-range 0:20", sample, FEW_INPUTS);
    Workspace *workspace = &explorer->workspace;
    enter(explorer, kept(string_format("labels '%s'", scratch_path(phrase("%s.csv", sample).text))));
    // The two views without a number are entered by what they do, which not every kind of input allows.
    Error ignored;
    const char *opener = view == &preview_view || view == &paint_view ? "" : "view ";
    workspace_run_to_end(workspace, phrase("%s%s", opener, view->name).text, &ignored);
    int width = 80, height = 24;
    for (size_t event = 0; event < events; event++) {
        bool was_idle = !workspace->job;
        reach->beside_a_job += !was_idle;
        for (size_t k = 0; view_at(k); k++)
            reach->in_view[k] += view_at(k) == current_view(explorer);
        size_t kind = random_below(&random, 20);
        if (kind == 0) {
            width = 56 + (int)random_below(&random, 110);
            height = 18 + (int)random_below(&random, 32);
        } else if (kind < 4) {
            int x = (int)random_below(&random, (size_t)width);
            explorer_click(explorer, x, (int)random_below(&random, (size_t)height));
        } else {
            press_any_key(explorer, &random);
        }
        explorer_draw(explorer, width, height);
        tend_job(explorer, &random, was_idle);
        explorer_tick(explorer);
        explorer_update(explorer);
        explorer_draw(explorer, width, height);
        const State *state = &workspace->state;
        REQUIRE(state->position < state->source->count && state->cursor.step < state->source->steps);
        REQUIRE(state->cursor.rnn < workspace->session->model->rnn_count);
    }
    job_discard(workspace);
}

TEST(random_use_keeps_the_cursor_on_the_input) {
    const char *asked = getenv("MONKEY_EVENTS");
    size_t events = asked ? strtoul(asked, NULL, 10) : USUAL_EVENTS, views = 0;
    while (view_at(views))
        views++;
    REQUIRE(views <= MOST_VIEWS && chdir(scratch_path("")) == 0);
    size_t bouts = views * COUNT_OF(samples);
    Reach reach = {0};
    for (size_t k = 0; k < bouts; k++)
        play_bout(samples[k / views], view_at(k % views), random_stream(events, k), divide_up(events, bouts), &reach);
    for (size_t k = 0; k < views; k++) {
        print_message("%zu events in %s\n", reach.in_view[k], view_at(k)->name);
        REQUIRE(reach.in_view[k] > 0);
    }
    print_message("%zu beside a job\n", reach.beside_a_job);
    REQUIRE(reach.beside_a_job > 0);
}

RUN_TESTS(CASE(random_use_keeps_the_cursor_on_the_input))
