// The start screen: samples, lessons and recent files.
#include "app/places.h"
#include "app/recent.h"
#include "rnnscope/memory.h"
#include "view/lessons.h"

static const char motto[] = "a debugger for recurrent networks";

typedef struct {
    Page page;
    size_t input_serial; // the list is made again once something else has been opened
} StartState;

static void add_samples(Report *report) {
    Strings names = sample_names();
    report_row(report, "#Samples");
    for (size_t k = 0; k < names.count; k++) {
        Error error;
        Setup setup = {0};
        char *path = sample_path(names.items[k], &error);
        if (path && setup_read(&setup, path, &error)) {
            report_row(report, "%s\t%s", shown(names.items[k]).text, setup.about ? setup.about : "");
            report_action(report, "open --sample %s", names.items[k]);
        }
        setup_free(&setup);
        free(path);
    }
    report_end_table(report);
    strings_free(&names);
}

static void add_recent(Report *report) {
    Strings files = recent_files();
    report_row(report, "#Your own");
    for (size_t k = 0; k < files.count; k++) {
        Error ignored;
        Setup setup;
        if (setup_read(&setup, files.items[k], &ignored) && file_exists(setup.model)) {
            char *quoted = quote_word(files.items[k]);
            report_row(report, "%s\t%s", shown(path_name(setup.model)).text,
                       shown(setup.data ? path_name(setup.data) : "no data").text);
            report_action(report, "open %s", quoted);
            free(quoted);
        }
        setup_free(&setup);
    }
    report_row(report, "open…\ta model and its data, or a setup file");
    report_action(report, "prompt open");
    report_end_table(report);
    strings_free(&files);
}

static Page *start_list(Explorer *explorer) {
    StartState *state = view_state(explorer, &start_view);
    if (!state->page.title || state->input_serial != explorer->workspace.input_serial) {
        Report report = report_new();
        add_samples(&report);
        report_row(&report, "#Lessons");
        list_lessons(&report);
        add_recent(&report);
        page_take(&state->page, "start", &report);
        report_free(&report);
        state->input_serial = explorer->workspace.input_serial;
    }
    return &state->page;
}

static void draw_logo(Grid *grid, Rect area) {
    static const char *const rows[] = {
        "╭─╮ ╭─╮ ╭─╮ ╭─╮ ╭─╮ ╭─╮ ╭─╮ ╭─╮",
        "│   │ │ │ │ ╰─╮ │   │ │ ├─╯ ├─╯",
        "╵   ╵ ╵ ╵ ╵ ╰─╯ ╰─╯ ╰─╯ ╵   ╰─╯",
    };
    int width = (int)string_width(rows[0]), left = area.x + (area.width - width) / 2;
    for (int row = 0; row < (int)COUNT_OF(rows); row++) {
        Pen pen = {grid, left, area.y + row, left + width};
        pen_write(&pen, ink(grid, INK_TITLE), "%s",
                  grid->ascii ? row == 1 ? "r   n   n   s   c   o   p   e" : "" : rows[row]);
        for (int x = 0; x < width; x++)
            grid_at(grid, left + x, pen.y)->style = with(coloured(grid, grid->theme->series[x / 4 < 3 ? 1 : 0]), BOLD);
    }
    Pen pen = pen_at(grid, area, (int)COUNT_OF(rows));
    pen.x += (area.width - (int)sizeof motto + 1) / 2;
    pen_write(&pen, ink(grid, INK_DIM), "%s", motto);
}

static void draw_start(Explorer *explorer, Grid *grid, Rect area) {
    enum { LETTER_ROWS = 3, LOGO_ROWS = 5, WIDEST = 88 };
    static const char question[] = "what would you like to open?";
    Page *page = start_list(explorer);
    int height = (int)page->lines.count + 2;
    // On a small screen the list matters more than the logo.
    int spare = area.height - height;
    cut_top(&area, (spare - LOGO_ROWS) / 3);
    if (spare >= LETTER_ROWS)
        draw_logo(grid, cut_top(&area, MIN(spare, LOGO_ROWS)));
    area = inset(area, MAX((area.width - WIDEST) / 2, 1), 0);
    area = cut_top(&area, height);
    draw_list(grid, draw_panel(grid, area, question), page);
    Pen top = panel_top(grid, area, question), edge = panel_bottom(grid, area);
    if (spare <= LETTER_ROWS)
        pen_write_right(&top, ink(grid, INK_DIM), " %s ", motto);
    if (page->top + (size_t)area.height < (size_t)height)
        pen_write_right(&edge, ink(grid, INK_DIM), " ↓ more ");
}

static void free_start(void *state) {
    page_close(&((StartState *)state)->page);
}

static const Binding start_keys[] = {
    {"Down j WheelDown", "scroll +1", "move", "↑↓"},
    {"Up k WheelUp", "scroll -1"},
    {"Enter Right l Space", "choose", "open", "enter"},
    {"o", "prompt open", "open a file"},
    {"q", "quit", "quit"},
    {0},
};

const View start_view = {
    "start",
    "Start",
    0,
    "Choose a sample to see a trained network at work, or open your own with: open MODEL DATA. Files that you have "
    "opened are listed here next time, with their options.",
    draw_start,
    start_keys,
    .list = start_list,
    .needs_no_model = true,
    .state_size = sizeof(StartState),
    .free_state = free_start,
};
