// The start screen: samples, lessons and recent files.
#include "app/paths.h"
#include "app/session/setup.h"
#include "features/lessons/lessons.h"
#include "rnnscope/base/memory.h"

static const View start_view;

static const char motto[] = "a debugger for recurrent networks";

typedef struct {
    Page page;
    size_t input_serial; // the list is made again once something else has been opened
} StartState;

static void add_open(Report *report) {
    report_row(report, "open…\ta model and its data, or a setup file");
    report_action(report, "prompt open");
}

// With no recent files, "open…" joins the samples: a heading of its own would not fit 24 rows.
static void add_samples(Report *report, bool with_open) {
    Strings names = bundled_samples();
    report_row(report, "#Samples%s", with_open ? ", or your own" : "");
    for (size_t k = 0; k < names.count; k++) {
        Error error;
        Setup setup = {0};
        char *path = bundled_sample_path(names.items[k], &error);
        // Those that say nothing of themselves are there for the lessons.
        if (path && setup_read(&setup, path, &error) && setup.about) {
            report_row(report, "%s\t%s", shown(names.items[k]).text, setup.about);
            report_action(report, "open --sample %s", names.items[k]);
        }
        setup_free(&setup);
        free(path);
    }
    if (with_open)
        add_open(report);
    report_end_table(report);
    strings_free(&names);
}

// A file's name, after those of its folders at which another file of that name is first told from it.
static Phrase distinct_name(const char *path, const Strings *others) {
    Strings parts = strings_split(path, '/');
    bool *telling = NEW(bool, parts.count);
    for (size_t k = 0; k < others->count; k++) {
        Strings other = strings_split(others->items[k], '/');
        size_t up = 1;
        while (up <= MIN(parts.count, other.count) &&
               string_equal(parts.items[parts.count - up], other.items[other.count - up]))
            up++;
        if (up <= parts.count)
            telling[parts.count - up] = true;
        strings_free(&other);
    }
    Text name = {0};
    for (size_t k = 0; k + 1 < parts.count; k++)
        if (telling[k])
            text_add(&name, "%s/%s", parts.items[k], k + 2 == parts.count || telling[k + 1] ? "" : "…/");
    text_add(&name, "%s", path_name(path));
    Phrase result = shown(name.bytes);
    text_free(&name);
    free(telling);
    strings_free(&parts);
    return result;
}

// Two setup files can name the same files. Then the first option that differs tells them apart.
static Phrase distinct_option(const Setup *setup, const Setup *all, size_t count) {
    const Arguments *options = &setup->options;
    for (const Setup *other = all; other < all + count; other++) {
        if (!string_equal(other->model, setup->model) ||
            (other->data != setup->data && !string_equal(other->data, setup->data)))
            continue;
        for (size_t k = 0; k < options->names.count; k++)
            if (!string_equal(argument(&other->options, options->names.items[k]), options->values.items[k]))
                return shown(phrase("--%s %s", options->names.items[k], path_name(options->values.items[k])).text);
    }
    return (Phrase){{0}};
}

static void add_recent(Strings *files, Report *report) {
    Setup *setups = NEW(Setup, files->count);
    Strings paths = {0};
    for (size_t k = 0; k < files->count;) {
        if (!setup_read(&setups[k], files->items[k], &(Error){0}) || !file_exists(setups[k].model)) {
            setup_free(&setups[k]);
            strings_remove(files, k);
            continue;
        }
        strings_add(&paths, "%s", setups[k].model);
        strings_add(&paths, "%s", setups[k].data ? setups[k].data : "");
        k++;
    }
    report_row(report, "#Your own");
    for (size_t k = 0; k < files->count; k++) {
        char *quoted = quote_word(files->items[k]);
        const char *data = setups[k].data ? setups[k].data : "no data";
        char *beside = path_beside(setups[k].model, path_name(data));
        report_row(report, "%s\t%s\t%s", distinct_name(setups[k].model, &paths).text,
                   string_equal(beside, data) ? shown(path_name(data)).text : distinct_name(data, &paths).text,
                   distinct_option(&setups[k], setups, files->count).text);
        report_action(report, "open %s", quoted);
        free(beside);
        free(quoted);
    }
    add_open(report);
    report_end_table(report);
    for (size_t k = 0; k < files->count; k++)
        setup_free(&setups[k]);
    free(setups);
    strings_free(&paths);
}

// Here a heading is a rule across the frame, and needs no air above it.
static void drop_blank_lines(Page *page) {
    for (size_t line = page->lines.count; line-- > 0;) {
        if (!*page->lines.items[line]) {
            strings_remove(&page->lines, line);
            strings_remove(&page->actions, line);
        }
    }
}

static Page *start_list(Explorer *explorer) {
    StartState *state = view_state(explorer, &start_view);
    if (!state->page.title || state->input_serial != explorer->workspace.input_serial) {
        Report report = report_new();
        // Whoever has opened files of their own has probably come back for them.
        Strings files = recent_files();
        if (files.count)
            add_recent(&files, &report);
        add_samples(&report, !files.count);
        report_row(&report, "#Lessons");
        list_lessons(&explorer->workspace, &report);
        page_take(&state->page, "start", &report);
        drop_blank_lines(&state->page);
        strings_free(&files);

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
    enum { GAP = 3 };
    bool beside = area.height == (int)COUNT_OF(rows); // the motto, that is
    int width = (int)string_width(rows[0]),
        left = area.x + (area.width - width - (beside ? GAP + (int)sizeof motto : 0)) / 2;
    for (int row = 0; row < (int)COUNT_OF(rows); row++) {
        Pen pen = {grid, left, area.y + row, left + width};
        pen_write(&pen, ink(grid, INK_TITLE), "%s",
                  grid->ascii ? row == 1 ? "r   n   n   s   c   o   p   e" : "" : rows[row]);
        for (int x = 0; x < width; x++)
            grid_at(grid, left + x, pen.y)->style = with(coloured(grid, grid->theme->series[x / 4 < 3 ? 1 : 0]), BOLD);
    }
    Pen pen = pen_at(grid, area, beside ? 1 : (int)COUNT_OF(rows));
    pen.x = beside ? left + width + GAP : area.x + (area.width - (int)sizeof motto + 1) / 2;
    pen_write(&pen, ink(grid, INK_DIM), "%s", motto);
}

// The list's first line lies on the frame's top edge.
static void draw_sections(Grid *grid, Rect area, Page *page) {
    Rect inside = draw_panel(grid, area, "");
    page->top = MAX(page->top, 1);
    draw_list(grid, inside, page);
    for (size_t line = 0; line < MIN(page->lines.count, page->top + (size_t)inside.height); line++) {
        const char *text = page->lines.items[line];
        Rect row = {area.x, inside.y + MAX((int)line - (int)page->top, -1), area.width, 1};
        if (*text != '#')
            continue;
        grid_fill(grid, inset(row, 1, 0), L'─', ink(grid, INK_BORDER));
        if (row.y > area.y) {
            grid_put(grid, row.x, row.y, L'├', ink(grid, INK_BORDER));
            grid_put(grid, row.x + row.width - 1, row.y, L'┤', ink(grid, INK_BORDER));
        }
        Pen pen = pen_at(grid, inset(row, 1, 0), 0);
        pen_write(&pen, with(ink(grid, INK_TITLE), BOLD), " %s ", text + 1);
    }
}

static void draw_start(Explorer *explorer, Grid *grid, Rect area) {
    enum { LETTER_ROWS = 3, LOGO_ROWS = 5, LEAST_FOR_LOGO = 21, WIDEST = 80 };
    Page *page = start_list(explorer);
    int height = (int)page->lines.count + 1, spare = area.height - height;
    cut_top(&area, (spare - LOGO_ROWS) / 3);
    if (area.height >= LEAST_FOR_LOGO && area.width > 70)
        draw_logo(grid, cut_top(&area, CLAMP(spare, LETTER_ROWS, LOGO_ROWS)));
    area = inset(area, MAX((area.width - WIDEST) / 2, 0), 0);
    area = cut_top(&area, height);
    draw_sections(grid, area, page);
    Pen edge = panel_bottom(grid, area);
    if (page->top + (size_t)area.height - 2 < page->lines.count)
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

static const View start_view = {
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

static const Binding keys[] = {{"0", "view start"}, {0}};

const Feature start_feature = {.views = {&start_view}, .keys = keys};
