// What surrounds every view: the header, the status line, and the keys or the prompt.
#include "app/job.h"
#include "rnnscope/base/memory.h"
#include "ui/view.h"

#include <string.h>

enum { MOST_MESSAGE_ROWS = 4 };

static Style on_band(const Grid *grid, Ink which) {
    Style style = ink(grid, which);
    style.back = grid->theme->inks[INK_BAND];
    return style;
}

// How much the header says. The first that leaves room for the model's name is used.
typedef struct {
    bool brand, titles;
    bool spaced; // between a tab's number and its title
    bool padded; // after every tab; otherwise only where the chosen one's highlight would touch it
} Header;

static const Header headers[] = {{true, true, true, true},
                                 {false, true, true, true},
                                 {false, true, false, true},
                                 {false, true, false, false},
                                 {true, false, false, false}};
static const char BRAND[] = " rnnscope ";

// What follows a tab's number.
static Phrase tab_title(const View *view, const View *chosen, Header header) {
    bool titled = header.titles || view == chosen, padded = header.padded || view == chosen;
    return phrase("%s%s%s", titled && (header.spaced || !header.titles) ? " " : "", titled ? view->title : "",
                  padded || view->number + 1 == chosen->number ? " " : "");
}

// With the widest tab chosen, so that the header keeps its form from view to view.
static int header_width(Header header) {
    const View *view, *widest = view_numbered(1);
    for (int number = 2; (view = view_numbered(number)); number++)
        widest = strlen(view->title) > strlen(widest->title) ? view : widest;
    size_t width = header.brand ? strlen(BRAND) : 0;
    for (int number = 1; (view = view_numbered(number)); number++)
        width += strlen(" 1") + string_width(tab_title(view, widest, header).text);
    return (int)width;
}

static void draw_tabs(const Explorer *explorer, Pen *pen, Header header) {
    const View *view, *chosen = current_view(explorer);
    Style lit = with(ink(pen->grid, INK_ACCENT), REVERSE | BOLD);
    for (int number = 1; (view = view_numbered(number)); number++) {
        int from = pen->x;
        pen_write(pen, view == chosen ? lit : on_band(pen->grid, INK_ACCENT), " %d", view->number);
        pen_write(pen, view == chosen ? lit : on_band(pen->grid, INK_DIM), "%s", tab_title(view, chosen, header).text);
        grid_target(pen->grid, (Rect){from, pen->y, pen->x - from, 1}, (Target){"view", view->number, -1});
    }
}

static void draw_header(const Explorer *explorer, Grid *grid, Rect area) {
    enum { LONGEST_NAME = 14 };
    const Session *session = explorer->workspace.session;
    int name = session ? (int)string_width(session->setup.name) : 0;
    const Header *header = headers;
    while (session && header + 1 < headers + COUNT_OF(headers) &&
           header_width(*header) + MIN(name, LONGEST_NAME) + 2 > area.width)
        header++;
    grid_fill(grid, area, ' ', on_band(grid, INK_TEXT));
    grid_target(grid, area, (Target){"view", 0, -1});
    Pen pen = pen_at(grid, area, 0);
    pen_write(&pen, with(on_band(grid, INK_TITLE), BOLD), "%s", header->brand ? BRAND : "");
    if (!session)
        return;
    draw_tabs(explorer, &pen, *header);
    pen.x++;
    pen.end--;
    Pen right = {grid, MAX(pen.x, pen.end - name), pen.y, pen.end};
    pen.end = right.x;
    grid_target(grid, (Rect){pen.x, pen.y, pen_room(&pen), 1}, (Target){0});
    pen_write(&right, with(on_band(grid, INK_TEXT), BOLD), "%s", session->setup.name);
    if (session->data)
        pen_write_right(&pen, on_band(grid, INK_DIM), " %s · ", counted(session->data->count, "input").text);
}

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

static void draw_assumptions(Pen *pen, const Strings *assumptions) {
    if (!assumptions->count)
        return;
    grid_target(pen->grid, (Rect){pen->x, pen->y, pen_room(pen), 1}, (Target){"info", -1, -1});
    char *text = string_copy(assumptions->items[0]), *aside = strstr(text, " (--");
    pen_write(pen, ink(pen->grid, INK_WARNING), "assumed ");
    if (assumptions->count > 1)
        pen_write_right(pen, ink(pen->grid, INK_DIM), "  +%zu more: press i", assumptions->count - 1);
    // Short of room, the option that changes it is left to the full list.
    if (aside && (int)string_width(text) > pen_room(pen))
        *aside = '\0';
    if (assumptions->count == 1 && (int)string_width(text) > pen_room(pen))
        pen_write_right(pen, ink(pen->grid, INK_DIM), "  press i");
    pen_write(pen, ink(pen->grid, INK_DIM), "%s", text);
    free(text);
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

// `crowded`: what is drawn beside the view has left it few rows, and points at them.
static void draw_status(Explorer *explorer, Grid *grid, Rect area, bool crowded) {
    const Workspace *workspace = &explorer->workspace;
    Pen pen = pen_at(grid, inset(area, 1, 0), 0);
    if (explorer->prompt.open && explorer->prompt.choices.count) {
        char *choices = strings_join(&explorer->prompt.choices, "  ");
        draw_rising(grid, area, on_band(grid, INK_TEXT), choices, MOST_MESSAGE_ROWS);
        free(choices);
    } else if (workspace->message && (!workspace->job || workspace->message_kind == MESSAGE_ERROR)) {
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
    } else if (workspace->session && !write_own_status(explorer, &pen)) {
        draw_assumptions(&pen, &workspace->session->assumptions);
    }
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

static void draw_hint(Pen *pen, const char *keys, const char *hint, const char *command) {
    int width = (int)(string_width(keys) + string_width(hint)) + 3;
    if (width > pen_room(pen))
        return;
    grid_target(pen->grid, (Rect){pen->x, pen->y, width, 1}, (Target){command, -1, -1});
    pen_write(pen, with(on_band(pen->grid, INK_ACCENT), BOLD), " %s", keys);
    pen_write(pen, on_band(pen->grid, INK_DIM), " %s ", hint);
}

static void draw_hints(const Explorer *explorer, Pen *pen, const Binding *table, int room) {
    Pen part = *pen;
    part.end = MIN(pen->end, pen->x + room);
    const Page *page = &explorer->workspace.page;
    for (; table && table->keys; table++) {
        if (page->title && string_equal(table->command, "choose") && !page_choosable(page, page->selected))
            continue;
        Phrase key = phrase("%.*s", (int)strcspn(table->keys, " "), table->keys);
        if (table->hint && explorer_binding(explorer, key.text) == table->command)
            draw_hint(&part, table->hint_keys ? table->hint_keys : key.text, table->hint, table->command);
    }
    pen->x = part.x;
}

static void draw_footer(const Explorer *explorer, Grid *grid, Rect area) {
    enum { ALWAYS_SHOWN = 19, KEPT_FOR_VIEW = 18, LONGEST_ECHO = 36 };
    grid_fill(grid, area, ' ', on_band(grid, INK_TEXT));
    Pen always = pen_at(grid, cut_right(&area, ALWAYS_SHOWN), 0), pen = pen_at(grid, area, 0);
    if (setting_is(&explorer->workspace.state.settings, "echo", "on") && *explorer->echo.text) {
        Style lit = with(ink(grid, INK_ACCENT), REVERSE | BOLD);
        Rect place = cut_right(&area, MIN((int)string_width(explorer->echo.text), LONGEST_ECHO) + 2);
        Pen echo = pen_at(grid, inset(place, 1, 0), 0);
        grid_fill(grid, place, ' ', lit);
        pen_write(&echo, lit, "%s", explorer->echo.text);
        pen.end = place.x;
    }
    draw_hint(&always, ":", "command", "prompt");
    draw_hint(&always, "?", "help", "help");
    bool common =
        !explorer->workspace.page.title && current_view(explorer)->number && !current_view(explorer)->own_hints;
    for (size_t k = 0; common && all_features[k]; k++)
        draw_hints(explorer, &pen, all_features[k]->keys, area.width - KEPT_FOR_VIEW - (pen.x - area.x));
    draw_hints(explorer, &pen, active_bindings(explorer), area.width);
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
    draw_header(explorer, grid, cut_top(&area, 1));
    Rect footer = cut_bottom(&area, 1);
    bool crowded = false;
    for (size_t k = 0; view_at(k); k++)
        crowded |= view_at(k)->draw_beside && view_at(k)->draw_beside(explorer, grid, &area);
    Rect status = cut_bottom(&area, 1);
    current_view(explorer)->draw(explorer, grid, area);
    if (explorer->workspace.page.title)
        draw_page(grid, area, &explorer->workspace.page);
    draw_status(explorer, grid, status, crowded);
    if (explorer->prompt.open)
        draw_prompt(&explorer->prompt, grid, footer);
    else
        draw_footer(explorer, grid, footer);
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
