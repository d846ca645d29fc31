// Which inputs should I label or read first?
#include "app/working_set.h"
#include "features/rank/state.h"
#include "rnnscope/base/memory.h"

enum { METHODS_WIDTH = 48, PICTURE_WIDTH = 34, THUMBNAILS_HEIGHT = 10, WIDE = 110, DIGITS = 10 };

typedef struct {
    size_t top;
} RankViewState;

static void draw_empty(const Workspace *workspace, Grid *grid, Rect area) {
    draw_awaited(grid, area, "rank",
                 "With time to label only a few inputs, start with those that the model is most likely to get wrong.",
                 (const KeyHint[]){{0}}, view_work_progress(workspace, "rank"),
                 workspace->session->data ? ranked_of(workspace)->subject.failure
                                          : "There are no inputs to rank; o opens some.");
}

static void draw_class_keys(const DrawContext *context, Rect area) {
    const Task *task = &context->session->task;
    Grid *grid = context->grid;
    Rect inside = draw_panel(grid, area, "what is it?");
    if (task->kind != TASK_CLASSIFY || is_empty(inside)) {
        grid_paragraph(grid, inside, ink(grid, INK_TEXT), "Press = and type the true value. Each is saved at once.");
        return;
    }
    int count = (int)MIN(task->classes, DIGITS), columns = (count + inside.height - 1) / inside.height;
    int rows = (count + columns - 1) / columns, width = inside.width / columns;
    for (int class = 0; class < count; class ++) {
        Pen pen = pen_at(grid, (Rect){inside.x + class / rows * width, inside.y, width - 1, rows}, class % rows);
        grid_target(grid, (Rect){pen.x, pen.y, width, 1}, (Target){"press", class, -1});
        pen_write(&pen, with(ink(grid, INK_ACCENT), REVERSE | BOLD), " %d ", class);
        pen_write(&pen, class_style(context, (size_t) class), " %s", task->class_names.items[class]);
    }
    Pen bottom = panel_bottom(grid, area);
    if (task->classes > DIGITS)
        pen_write(&bottom, ink(grid, INK_DIM), " = names any of %zu ", task->classes);
}

// What the method saw in this input, or the keys while it is being labelled.
static void draw_detail(const DrawContext *context, const RankState *ranked, Rect area) {
    if (is_labelling(&context->explorer->workspace))
        draw_class_keys(context, area);
    else if (string_equal(chosen_order(ranked)->ranking->ranker->name, "deepvec"))
        draw_deepvec_panel(context, ranked, area);
    else
        draw_readout_panel(context, area);
}

// The panel on the right also takes the `taller` rows that the input leaves above it.
static void draw_lower(const DrawContext *context, const Workspace *workspace, Rect area, int side, int taller) {
    const RankState *ranked = ranked_of(workspace);
    const Settings *settings = &workspace->state.settings;
    if (area.width >= WIDE) {
        draw_methods_panel(ranked, context->grid, cut_left(&area, METHODS_WIDTH));
        Rect detail = cut_right(&area, side);
        draw_detail(context, ranked, (Rect){detail.x, detail.y - taller, detail.width, detail.height + taller});
        draw_curves_panel(ranked, context->grid, area);
        return;
    }
    draw_methods_panel(ranked, context->grid,
                       cut_left(&area, CLAMP(area.width - side, METHODS_WIDTH - 4, METHODS_WIDTH)));
    area.y -= taller;
    area.height += taller;
    bool compares = ranked->count > 1 && ranked->faults.total;
    if (!is_labelling(workspace) && compares != setting_is(settings, "rank.side", "other"))
        draw_curves_panel(ranked, context->grid, area);
    else
        draw_detail(context, ranked, area);
}

// Where that is more than a wrong class. It follows a sentence.
static void define_fault(const Pool *pool, Text *text) {
    if (pool->task->rows > 1)
        text_add(text, faults_take_every_row(pool->task, pool->data) ? " One wrong step makes a fault."
                                                                     : " Only the last answer counts.");
    if (pool->task->kind == TASK_REGRESS)
        text_add(text, " A miss of %.3g or more is wrong (:set oracle.delta).", pool->delta);
}

static void draw_judgement(const Workspace *workspace, Grid *grid, Rect *area) {
    const RankState *ranked = ranked_of(workspace);
    const char *inputs = working_filter(workspace) ? "input in the filter" : "input";
    const Faults *faults = &ranked->faults;
    const Ranking *ranking = chosen_order(ranked)->ranking;
    Text lead = {0}, text = {0};
    if (faults->total == faults->count) {
        text_add(&lead, "Every %s is wrong, so no order is better than another.", inputs);
        text_add(&text, "%s", working_filter(workspace) ? "* drops the filter." : "Y looks for the cause.");
    } else if (faults->total && ranked->labelled == faults->count) {
        size_t found = detection_of(faults, ranking->order, ranked->budget).faults;
        text_add(&lead, "Labelling the first %s would find %s of the %s (faults).", with_commas(ranked->budget).text,
                 with_commas(found).text, counted(faults->total, "wrong answer").text);
        text_add(&text, "That is %s.", shuffle_against(faults, found, ranked->budget, ranked->count).verdict.text);
    } else if (ranked->labelled == faults->count) {
        text_add(&lead, "There is no wrong answer (fault) to find.");
        text_add(&text, "Every %s is labelled.", inputs);
    } else {
        Findings findings = {0};
        judge_order(&findings, faults, ranking, ranked->budget, ranked->count);
        text_add(&lead, "Label from the top: this order tries to put wrong answers (faults) first.");
        text_add(&text, "%s",
                 findings.count ? findings.items[0].text
                                : "Nothing is labelled, so no fault is known. L starts labelling.");
        findings_free(&findings);
    }
    if (ranked->labelled)
        define_fault(&chosen_order(ranked)->run->pool, &text);
    draw_lead_sentence(grid, area, area->width < 80 ? 2 : 1, lead.bytes);
    Rect rows = {area->x + 1, area->y, area->width - 2, MIN(area->height, 2)};
    cut_top(area, grid_paragraph(grid, rows, ink(grid, INK_TEXT), text.bytes));
    text_free(&lead);
    text_free(&text);
}

static void draw_rank(Explorer *explorer, Grid *grid, Rect area) {
    const Workspace *workspace = &explorer->workspace;
    if (!ranked_of(workspace)->count) {
        draw_empty(workspace, grid, area);
        return;
    }
    RankViewState *state = view_state(explorer, &rank_view);
    DrawContext context = draw_context(explorer, grid);
    context.all_read = context.no_unit = true;
    bool pictures = workspace->session->data->kind == DATA_IMAGE, roomy = area.height >= 34;
    int side = area.width < WIDE ? MAX(area.width - METHODS_WIDTH - MAX(area.width - 80, 0) / 2, 20)
               : pictures        ? PICTURE_WIDTH + 4
                                 : area.width / 3;
    draw_judgement(workspace, grid, &area);
    Rect lower = cut_bottom(&area, CLAMP(area.height * 3 / 10 + 1, 6, 14));
    if (pictures && roomy)
        draw_thumbnails(workspace, grid, cut_bottom(&area, THUMBNAILS_HEIGHT - 1));
    Rect input = cut_right(&area, side);
    bool in_line = lower.width >= WIDE || lower.width - side == METHODS_WIDTH; // with the panel under it
    int spare = in_line ? rows_left_by_text(&context, input) : 0;
    draw_lower(&context, workspace, lower, side, cut_bottom(&input, spare).height);
    draw_input_panel(&context, input);
    draw_pool_panel(workspace, grid, area, &state->top);
}

static void rank_csv(Explorer *explorer, Text *csv) {
    const RankState *ranked = ranked_of(&explorer->workspace);
    const Session *session = explorer->workspace.session;
    text_add(csv, "input,rank,method,score,prediction,label,reason\n");
    for (size_t place = 0; ranked->count && place < ranked_data(ranked)->count; place++) {
        const RankedOrder *order = chosen_order(ranked);
        const Ranking *ranking = order->ranking;
        size_t position = ranking->order[place];
        char *reason = ranking_reason(&order->run->pool, ranking, position);
        text_add(csv, "%zu,%zu,%s,%.7g,", dataset_index(ranked_data(ranked), position), place + 1,
                 ranking->ranker->name, ranking->scores[position]);
        text_add_csv(csv, session_answer(session, ranked_answer(ranked, position)).text);
        text_add(csv, ",");
        text_add_csv(
            csv, labelling_text(&ranked->labels, &session->task, whole_position(ranked_data(ranked), position)).text);
        text_add(csv, ",");
        text_add_csv(csv, reason);
        text_add(csv, "\n");
        free(reason);
    }
}

// clang-format off
#define MOVING_KEYS                                     \
    {"Down j WheelDown", "place +1", "move", "↑↓"},     \
    {"Up k WheelUp", "place -1"},                       \
    {"PageDown S-Down J", "place +10"},                 \
    {"PageUp S-Up K", "place -10"},                     \
    {"Home g", "place 1"},                              \
    {"End G", "place end"}
// clang-format on

static const Binding rank_keys[] = {
    MOVING_KEYS,
    {"Enter", "view step; goto start", "step", "enter"},
    {"L", "labelling on", "label"},
    {"Tab", "method next", "method", "tab"},
    {"BTab", "method previous"},
    {"+ =", "budget up", "budget", "+ -"},
    {"-", "budget down"},
    {"A", "rank all", "all"},
    {"M", "prompt rank", "by name"},
    {"x", "place fault", "next fault"},
    {"d", "place twin", "duplicate of"},
    {"y", "set rank.side next"},
    {0},
};

static const Binding labelling_keys[] = {
    {"Escape L", "labelling off", "done", "esc"},
    {"=", "prompt label", "type it"},
    {"BSpace Delete", "label none", "unlabel", "del"},
    MOVING_KEYS,
    {"Enter", "view step; goto start", "step", "enter"},
    {"0", "label #0"},
    {"1", "label #1"},
    {"2", "label #2"},
    {"3", "label #3"},
    {"4", "label #4"},
    {"5", "label #5"},
    {"6", "label #6"},
    {"7", "label #7"},
    {"8", "label #8"},
    {"9", "label #9"},
    {0},
};

static const Binding *keys_now(const Explorer *explorer) {
    return is_labelling(&explorer->workspace) ? labelling_keys : rank_keys;
}

const View rank_view = {
    "rank",
    "Rank",
    5,
    "The inputs in the order that a method would label them, with its reason for each. A fault is an input that the "
    "model gets wrong. Doubt is the probability that near copies of an input do not give its answer. TRC is the faults "
    "within the budget, over the most that it could hold; APFD is near 1 when the "
    "faults come early in the whole order; kinds counts the different mistakes. DeepVec puts a low norm of the "
    "read-out "
    "first, and holds back an input that turns at the same steps as an earlier one. After L, a digit gives this input "
    "that class, = takes any name or value, and each label is written to the labels file at once.",
    draw_rank,
    rank_keys,

    rank_csv,
    .own_hints = true,
    .state_size = sizeof(RankViewState),
    .keys_now = keys_now,
};
