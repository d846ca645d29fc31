// The verdict, over the model and its data on the left, and the findings and assumptions on the right.
#include "features/inputs/state.h"
#include "features/overview/overview.h"
#include "features/trigger/trigger.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/series.h"

#include <string.h>

enum { WIDE = 110, LEAST_LEFT = 34, SIGN = 2 };

// A sign, and beside it a paragraph that stands out and a quiet one. Either may be "".
typedef struct {
    const char *sign;
    Ink ink;
    char *head, *text;
} Entry;

typedef struct {
    Entry *items;
    size_t count;
} Entries;

static void add_entry(Entries *entries, const char *sign, Ink ink, const char *head, const char *text) {
    APPEND(entries->items, entries->count, (Entry){sign, ink, string_copy(head), string_copy(text)});
}

static void entries_free(Entries *entries) {
    for (size_t k = 0; k < entries->count; k++) {
        free(entries->items[k].head);
        free(entries->items[k].text);
    }
    free(entries->items);
}

static int rows_of(const char *text, int width) {
    Strings lines = wrap_text(text, MAX(width, 1));
    int rows = *text ? (int)lines.count : 0;
    strings_free(&lines);
    return rows;
}

static int entries_rows(const Entries *entries, Range range, int width) {
    int rows = 0;
    for (size_t k = range.begin; k < range.end; k++)
        rows += rows_of(entries->items[k].head, width - SIGN) + rows_of(entries->items[k].text, width - SIGN);
    return rows;
}

// Returns the room that is left inside the frame.
static Rect draw_entries(const Workspace *workspace, Grid *grid, Rect area, Panel panel, const Entries *entries) {
    OverviewState *state = overview_of(workspace);
    Rect inside = draw_panel(grid, area, panel == PANEL_FINDINGS ? "findings" : "assumed");
    size_t chosen = MIN(state->chosen[panel], MAX(entries->count, 1) - 1), *top = &state->top[panel], k;
    *top = MIN(*top, chosen);
    while (*top < chosen && entries_rows(entries, (Range){*top, chosen + 1}, inside.width) > inside.height)
        ++*top;
    for (k = *top; k < entries->count && inside.height > 0; k++) {
        const Entry *entry = &entries->items[k];
        Rect block = cut_top(&inside, entries_rows(entries, (Range){k, k + 1}, inside.width)), words = block;
        grid_paragraph(grid, cut_left(&words, SIGN), with(ink(grid, entry->ink), BOLD), entry->sign);
        if (*entry->head)
            cut_top(&words, grid_paragraph(grid, words, with(ink(grid, entry->ink), BOLD), entry->head));
        if (*entry->text)
            grid_paragraph(grid, words, ink(grid, INK_TEXT), entry->text);
        mark_choice(workspace, grid, block, panel, k);
    }
    Pen foot = panel_bottom(grid, area);
    if (k < entries->count)
        pen_write_right(&foot, ink(grid, INK_DIM), " ↓ %zu more ", entries->count - k);
    return inside;
}

static Entries findings_of(const Diagnosis *diagnosis) {
    Entries entries = {0};
    size_t found = finding_count(diagnosis), passed = diagnosis_count(diagnosis, LEVEL_PASSED);
    for (const CheckResult *result = diagnosis->results; result < diagnosis->results + found; result++) {
        bool is_problem = result->level == LEVEL_PROBLEM;
        // The verdict has just said what the problem is.
        char *text =
            string_format("%s%s%s", text_string(&result->text), is_problem && result->fix.length ? " Fix: " : "",
                          is_problem ? text_string(&result->fix) : "");
        add_entry(&entries, level_sign(result->level), level_ink(result->level),
                  is_problem || !result->fault ? result->check : result->fault, text);
        free(text);
    }
    size_t skipped = diagnosis->count - found - passed;
    Phrase others = phrase("%s passed%s", counted(passed, "check").text,
                           skipped ? phrase(" · %zu could not run", skipped).text : "");
    if (diagnosis->count)
        add_entry(&entries, level_sign(LEVEL_PASSED), level_ink(LEVEL_PASSED), others.text, "");
    return entries;
}

static Entries assumptions_of(const Session *session) {
    Entries entries = {0};
    for (size_t k = 0; k < session->assumptions.count; k++) {
        const char *text = assumption_at(session, k);
        if (is_doubt(text))
            add_entry(&entries, "!", INK_WARNING, text, "");
        else
            add_entry(&entries, "•", INK_DIM, "", text);
    }
    return entries;
}

// Off the top of the area, if it fits whole.
static bool put_check(Grid *grid, Rect *area, Level level, const char *question, const char *answer) {
    int rows = rows_of(question, area->width - SIGN) + rows_of(answer, area->width - SIGN);
    if (rows > area->height)
        return false;
    Rect block = cut_top(area, rows);
    grid_paragraph(grid, cut_left(&block, SIGN), ink(grid, level_ink(level)), level_sign(level));
    if (*question)
        cut_top(&block, grid_paragraph(grid, block, ink(grid, INK_TEXT), question));
    if (*answer)
        grid_paragraph(grid, block, ink(grid, INK_DIM), answer);
    return true;
}

// The checks that passed, with what they measured if there is room; and then what the others need.
static void draw_other_checks(const Diagnosis *diagnosis, Grid *grid, Rect area) {
    const CheckResult *first = diagnosis->results + finding_count(diagnosis),
                      *end = first + diagnosis_count(diagnosis, LEVEL_PASSED), *result;
    int full = 0;
    cut_left(&area, SIGN);
    for (result = first; result < end; result++)
        full += rows_of(result->question, area.width - SIGN) + rows_of(text_string(&result->text), area.width - SIGN);
    bool asks = full <= area.height, listed = end - first <= area.height, fits = true;
    Text topics = {0};
    for (result = first; result < end; result++)
        if (asks || listed)
            put_check(grid, &area, LEVEL_PASSED, asks ? result->question : result->topic,
                      asks ? text_string(&result->text) : "");
        else
            text_add(&topics, "%s%s", result > first ? ", " : "", result->topic);
    if (topics.length)
        cut_top(&area, grid_paragraph(grid, area, ink(grid, INK_DIM), topics.bytes));
    text_free(&topics);
    for (end = diagnosis->results + diagnosis->count; fits && result < end;) {
        Text text = {0};
        for (first = result; result < end && string_equal(result->needs, first->needs); result++)
            text_add(&text, "%s%s", result == first ? phrase("Needs %s: ", first->needs).text : ", ", result->topic);
        fits = put_check(grid, &area, LEVEL_SKIPPED, "", text_string(&text));
        text_free(&text);
    }
}

static void write_progress(Pen *pen, const Progress *progress) {
    size_t done = progress ? progress->done : 0, total = progress ? progress->total : 0;
    draw_meter(pen, MIN(pen_room(pen) / 3, 20), total ? (double)MIN(done, total) / (double)total : 0,
               ink(pen->grid, INK_ACCENT));
    pen_write(pen, ink(pen->grid, INK_DIM), " running the checks");
}

static void draw_right(const Workspace *workspace, Grid *grid, Rect area) {
    const DiagnoseState *state = diagnose_state(workspace);
    Entries findings = findings_of(&state->diagnosis), assumed = assumptions_of(workspace->session);
    int needed = 2 + MAX(entries_rows(&findings, (Range){0, findings.count}, area.width - 4), 2);
    needed += (int)diagnosis_count(&state->diagnosis, LEVEL_PASSED);
    int wanted = 2 + MAX(entries_rows(&assumed, (Range){0, assumed.count}, area.width - 4), 1);
    bool in_assumed = overview_of(workspace)->panel == PANEL_ASSUMED || first_doubt(workspace->session);
    Rect low = cut_bottom(&area, MIN(wanted, MAX(area.height - needed, area.height * (in_assumed ? 3 : 2) / 5)));
    Rect left = draw_entries(workspace, grid, area, PANEL_FINDINGS, &findings);
    Pen pen = pen_at(grid, left, 0);
    if (state->failure)
        grid_paragraph(grid, left, ink(grid, INK_WARNING), state->failure);
    else if (!findings.count)
        write_progress(&pen, view_work_progress(workspace, "diagnose"));
    else
        draw_other_checks(&state->diagnosis, grid, left);
    if (findings.count && !why_no_triggers(workspace->session)) {
        Pen foot = panel_bottom(grid, area);
        pen_write(&foot, with(ink(grid, INK_ACCENT), BOLD), " T ");
        pen_write(&foot, ink(grid, INK_DIM), "looks for a backdoor ");
    }
    left = draw_entries(workspace, grid, low, PANEL_ASSUMED, &assumed);
    if (!assumed.count)
        grid_paragraph(grid, left, ink(grid, INK_DIM), "Nothing had to be guessed.");
    entries_free(&findings);
    entries_free(&assumed);
}

static Pen labelled_row(Grid *grid, Rect *area, const char *label) {
    Pen pen = pen_at(grid, cut_top(area, 1), 0);
    pen_write(&pen, ink(grid, INK_DIM), "%-11s", label);
    return pen;
}

static void write_score(Pen *pen, double score, double most, Ink which) {
    pen_write(pen, with(ink(pen->grid, which), which == INK_DIM ? 0 : BOLD), "%-6.3g ", score);
    draw_meter(pen, MAX(pen_room(pen), 0), isfinite(score / most) ? score / most : 0, ink(pen->grid, which));
}

// That of every input once the table is full, and until then that of the sample which the checks took.
static void draw_scores(const Workspace *workspace, Grid *grid, Rect *area) {
    const Task *task = &workspace->session->task;
    const Diagnosis *diagnosis = &diagnose_state(workspace)->diagnosis;
    const InputsState *inputs = inputs_of(workspace);
    bool whole = inputs->all.counted == inputs->table->data->count, classes = task->kind == TASK_CLASSIFY;
    double score = whole ? score_value(&inputs->all.score, task) : diagnosis->count ? diagnosis->score : NAN;
    bool repeats = whole && !classes && inputs->all.last_value.judged;
    double baseline = repeats            ? score_value(&inputs->all.last_value, task)
                      : diagnosis->count ? diagnosis->constant_score
                                         : NAN;
    double most = classes ? 1 : fmax(score, baseline);
    Pen pen = labelled_row(grid, area, classes ? "accuracy" : "RMSE");
    if (isnan(score))
        pen_write(&pen, ink(grid, INK_DIM), "%s", !inputs->table->labelled ? "needs --labels" : whole ? "NaN" : "…");
    else
        write_score(&pen, score, most, INK_TITLE);
    if (isfinite(baseline)) {
        pen = labelled_row(grid, area, classes ? "commonest" : repeats ? "last value" : "the mean");
        write_score(&pen, baseline, most, INK_DIM);
    }
    if (task->is_language && whole) {
        pen = labelled_row(grid, area, "perplexity");
        pen_write(&pen, ink(grid, INK_TEXT), "%.4g", score_perplexity(&inputs->all.score));
    }
}

static int data_rows(const Session *session) {
    if (!session->data)
        return 4;
    return 5 + (session->data->labels != NULL) + session->task.is_language + (session->reference != NULL);
}

static void draw_data(const Workspace *workspace, Grid *grid, Rect area) {
    static const char *const nouns[] = {"sequence", "picture", "sequence", "text", "text", "molecule"};
    const Session *session = workspace->session;
    const Dataset *data = session->data;
    const Task *task = &session->task;
    Rect inside = draw_panel(grid, area, data ? path_name(data->path) : "data");
    if (!data) {
        grid_paragraph(grid, inside, ink(grid, INK_DIM), "None was given, and most checks need some: o opens it.");
        return;
    }
    grid_target(grid, inside, (Target){"view inputs", -1, -1});
    Pen pen = labelled_row(grid, &inside, "inputs"), foot = panel_bottom(grid, area);
    pen_write(&pen, ink(grid, INK_TEXT), "%s", counted(data->count, data->series ? "window" : nouns[data->kind]).text);
    if (series_count(data))
        pen_write(&pen, ink(grid, INK_TEXT), ", %s series", with_commas(series_count(data)).text);
    pen = labelled_row(grid, &inside, "answers");
    if (task->kind == TASK_CLASSIFY)
        pen_write(&pen, ink(grid, INK_TEXT), "1 of %s %s", with_commas(task->classes).text,
                  task->is_language ? "tokens" : "classes");
    else
        pen_write(&pen, ink(grid, INK_TEXT), "%s", counted(task->width, "value").text);
    pen_write(&pen, ink(grid, INK_TEXT), "%s", task->rows > 1 ? " a step" : "");
    if (session->reference) {
        pen = labelled_row(grid, &inside, "reference");
        pen_write(&pen, ink(grid, INK_TEXT), "%s", with_commas(session->reference->count).text);
        pen_write(&pen, ink(grid, INK_DIM), " %s", path_name(session->reference->path));
    }
    draw_scores(workspace, grid, &inside);
    const Diagnosis *diagnosis = &diagnose_state(workspace)->diagnosis;
    if (inputs_of(workspace)->all.counted < data->count && diagnosis->count && isfinite(diagnosis->score) &&
        diagnosis->inputs < data->count)
        pen_write(&foot, ink(grid, INK_DIM), " on %s so far ", with_commas(diagnosis->inputs).text);
}

static void draw_top(const Workspace *workspace, Grid *grid, Rect *area) {
    const DiagnoseState *state = diagnose_state(workspace);
    if (first_doubt(workspace->session))
        cut_top(area, grid_paragraph(grid, (Rect){area->x + 1, area->y, area->width - 2, 1},
                                     with(ink(grid, INK_WARNING), BOLD),
                                     "! What runs here may not be the model that was trained: see what was assumed."));
    if (state->diagnosis.count)
        draw_verdict(grid, area, &state->diagnosis);
    else
        draw_lead_sentence(grid, area, 2,
                           state->failure ? "The checks could not be run." : "Checking whether this model is sound…");
}

static void draw_overview(Explorer *explorer, Grid *grid, Rect area) {
    const Workspace *workspace = &explorer->workspace;
    draw_top(workspace, grid, &area);
    Rect wish = model_panel_wish(workspace, area.width >= WIDE);
    Rect left = cut_left(&area, MIN(MAX(wish.width, MAX(LEAST_LEFT, area.width * 7 / 20)), area.width / 2));
    int rows = MIN(data_rows(workspace->session), left.height / 2);
    bool roomy = workspace->session->data && left.height - wish.height - rows >= 8;
    if (roomy) {
        const InputsState *inputs = inputs_of(workspace);
        Rect low = cut_bottom(&left, left.height - wish.height - rows);
        if (has_confusion(inputs->table) && matrix_wish(inputs).height + 4 < low.height)
            left.height += cut_top(&low, low.height - matrix_wish(inputs).height).height;
        (has_confusion(inputs->table) ? draw_matrix : draw_plot)(workspace, grid, low);
        grid_target(grid, low, (Target){"view inputs", -1, -1});
    }
    draw_data(workspace, grid, cut_bottom(&left, rows));
    draw_model_panel(workspace, grid, left);
    draw_right(workspace, grid, area);
}

// Other assumptions rest here, but a doubt about the graph stays on every screen.
static bool write_doubt(Explorer *explorer, Pen *pen) {
    const char *doubt = first_doubt(explorer->workspace.session);
    if (!doubt || current_view(explorer) == &overview_view)
        return false;
    grid_target(pen->grid, (Rect){pen->x, pen->y, pen_room(pen), 1}, (Target){"view overview", -1, -1});
    pen_write_right(pen, ink(pen->grid, INK_DIM), "  press 9");
    pen_write(pen, with(ink(pen->grid, INK_WARNING), BOLD), "! %s", doubt);
    return true;
}

// clang-format off
#define OVERVIEW_KEYS(opens)                        \
    {"Enter", "item open", opens, "enter"},         \
    {"Down j WheelDown", "item +1", "move", "↑↓"},  \
    {"Up k WheelUp", "item -1"},                    \
    {"Left h", "item model"},                       \
    {"Right l", "item findings"},                   \
    {"y", "item checks", "evidence"},               \
    {"x", "mistakes", "mistakes"},                  \
    {0}
// clang-format on

static const Binding keys[PANELS][8] = {
    {OVERVIEW_KEYS("see it")}, {OVERVIEW_KEYS("change it")}, {OVERVIEW_KEYS("step")}};

static const Binding *keys_now(const Explorer *explorer) {
    return keys[overview_of(&explorer->workspace)->panel];
}

const View overview_view = {
    "overview",
    "Overview",
    9,
    "Whether the model is sound: its layers, its data and score, what was found and what was assumed. Each layer has "
    "the shape of what it gives, as steps × values; ○ is an input and ◆ an output. The score stands over that of "
    "always giving the commonest class, the last value or the mean. The findings are those of diagnose, on all of the "
    "data: ✗ is "
    "the problem and • a note. Enter goes to what shows a finding, changes an assumption, or steps through a layer.",
    draw_overview,
    keys[PANEL_FINDINGS],
    .own_hints = true,
    .keys_now = keys_now,
    .write_status = write_doubt,
};
