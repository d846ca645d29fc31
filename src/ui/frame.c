// What surrounds every view: the header, the status line, and the keys or the prompt.
#include "ui/frame.h"
#include "app/job.h"
#include "app/working_set.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { MOST_MESSAGE_ROWS = 4, LONGEST_NAME = 28 };

static void draw_job(Pen *pen, const Job *job) {
    const Progress *progress = job_progress(job);
    const char *stage = progress->stage;
    size_t done = progress->done, total = progress->total;
    double share = total ? (double)MIN(done, total) / (double)total : 0;
    pen_write(pen, with(ink(pen->grid, INK_TITLE), BOLD), "%s ", job_title(job));
    draw_meter(pen, 20, share, ink(pen->grid, INK_ACCENT));
    pen_write(pen, ink(pen->grid, INK_TEXT), " %3.0f%% %s", 100 * share, stage ? stage : "");
    pen_write_right(pen, ink(pen->grid, INK_DIM), progress->cancelled ? "stopping" : "Esc stops it");
}

// Long text grows upward, over the view.
static void draw_rising(Grid *grid, Rect line, Style style, const char *text, int most_rows) {
    Strings lines = wrap_text(text, line.width - 2);
    int rows = MIN((int)lines.count, most_rows);
    Rect area = {line.x, line.y + 1 - rows, line.width, rows};
    grid_fill(grid, area, ' ', style);
    grid_paragraph(grid, inset(area, 1, 0), style, text);
    strings_free(&lines);
}

static bool write_own_status(Explorer *explorer, Pen *pen) {
    for (size_t k = 0; view_at(k); k++)
        if (view_at(k)->write_status && view_at(k)->write_status(explorer, pen))
            return true;
    return false;
}

// `crowded`: what is drawn beside the view has left it few rows, and points at them. False if there is nothing to say.
static bool draw_status(Explorer *explorer, Grid *grid, Rect area, bool crowded) {
    const Workspace *workspace = &explorer->workspace;
    Pen pen = pen_at(grid, inset(area, 1, 0), 0);
    if (explorer->prompt.open && explorer->prompt.choices.count) {
        char *choices = strings_join(&explorer->prompt.choices, "  ");
        draw_rising(grid, area, on_band(grid, INK_TEXT), choices, MOST_MESSAGE_ROWS);
        free(choices);
    } else if (workspace->message && *workspace->message &&
               (!workspace->job || workspace->message_kind == MESSAGE_ERROR)) {
        static const Ink inks[] = {[MESSAGE_INFO] = INK_TEXT, [MESSAGE_STOP] = INK_WARNING, [MESSAGE_ERROR] = INK_BAD};
        char *text = string_format("%s%s", workspace->message_kind == MESSAGE_ERROR ? "✗ " : "", workspace->message);
        bool brief = crowded && workspace->message_kind == MESSAGE_INFO;
        draw_rising(grid, area, with(ink(grid, inks[workspace->message_kind]), BOLD), text,
                    brief ? 1 : MOST_MESSAGE_ROWS);
        free(text);
    } else if (workspace->job) {
        draw_job(&pen, workspace->job);
    } else if (workspace->playing) {
        pen_write(&pen, ink(grid, INK_GOOD), "▶ playing at %s steps a second; space pauses",
                  setting(&workspace->state.settings, "play.speed"));
    } else {
        return workspace->session && write_own_status(explorer, &pen);
    }
    return true;
}

static void draw_prompt(const Prompt *prompt, Grid *grid, Rect area) {
    Pen pen = pen_at(grid, area, 0);
    pen_write(&pen, with(ink(grid, INK_ACCENT), BOLD), ":");
    const char *text = prompt->text ? prompt->text : "";
    char *before = string_format("%.*s", (int)prompt->point, text);
    // Scroll a long line until the caret is in sight.
    size_t skipped = strlen(before) > 4 * (size_t)area.width ? strlen(before) - 4 * (size_t)area.width : 0;
    while ((before[skipped] & 0xc0) == 0x80 || (int)string_width(before + skipped) > pen_room(&pen) - 2)
        skipped++;
    grid->caret_x = pen.x + (int)string_width(before + skipped);
    grid->caret_y = pen.y;
    pen_write(&pen, ink(grid, INK_TEXT), "%s", text + skipped);
    if (!*text)
        pen_write_right(&pen, ink(grid, INK_DIM), "Tab completes · ↑ history · Esc cancels ");
    free(before);
}

static void draw_screen(Explorer *explorer, Grid *grid) {
    Rect area = {0, 0, grid->width, grid->height};
    if (grid->width < LEAST_WIDTH || grid->height < LEAST_HEIGHT) {
        char *message =
            string_format("This terminal is too small: %dx%d. Please make it at least %dx%d, or press q to quit.",
                          grid->width, grid->height, LEAST_WIDTH, LEAST_HEIGHT);
        grid_paragraph(grid, inset(area, grid->width > 20, grid->height > 6 ? grid->height / 3 : 0),
                       ink(grid, INK_TEXT), message);
        free(message);
        return;
    }
    bool named = draw_header(explorer, grid, cut_top(&area, 1));
    Rect footer = cut_bottom(&area, 1);
    bool crowded = false;
    for (size_t k = 0; view_at(k); k++)
        crowded |= view_at(k)->draw_beside && view_at(k)->draw_beside(explorer, grid, &area);
    Rect status = cut_bottom(&area, 1);
    current_view(explorer)->draw(explorer, grid, area);
    Page *page = &explorer->workspace.page;
    if (page->title)
        (page->query ? draw_palette : draw_page)(grid, area, page);
    Pen idle = pen_at(grid, status, draw_status(explorer, grid, status, crowded) ? -1 : 0);
    if (!named && pen_room(&idle) > 0) {
        Pen name = {grid, idle.end - 1 - (working_filter(&explorer->workspace) ? idle.end * 2 / 3 : LONGEST_NAME),
                    idle.y, idle.end - 1};
        write_what_is_open(&explorer->workspace, &name, grid->theme->inks[INK_BACKGROUND]);
        idle.end = name.end - 2;
    }
    if (explorer->prompt.open)
        draw_prompt(&explorer->prompt, grid, footer);
    else
        draw_footer(explorer, grid, footer, idle);
}

void explorer_draw_into(Explorer *explorer, Grid *grid, int width, int height) {
    Error error;
    if (!explorer_follow_theme(explorer, &error))
        workspace_say(&explorer->workspace, MESSAGE_ERROR, "%s", error.message);
    grid->theme = &explorer->theme;
    grid->ascii = grid->ascii || setting_is(&explorer->workspace.state.settings, "ascii", "on");
    grid->shaded = grid->shaded || grid->ascii || explorer->theme.monochrome;
    grid_reset(grid, width, height);
    draw_screen(explorer, grid);
    if (grid->ascii)
        grid_to_ascii(grid);
}

void explorer_draw(Explorer *explorer, int width, int height) {
    explorer->screen.shaded = explorer->few_colours;
    explorer->screen.ascii = explorer->ascii_locale && setting_is(&explorer->workspace.state.settings, "ascii", "auto");
    explorer_draw_into(explorer, &explorer->screen, width, height);
}

bool explorer_follow_theme(Explorer *explorer, Error *error) {
    const char *wanted = setting(&explorer->workspace.state.settings, "theme");
    if (string_equal(explorer->theme_name, wanted))
        return true;
    string_replace(&explorer->theme_name, wanted); // so that a broken one is reported once
    return theme_load(&explorer->theme, wanted, error);
}
