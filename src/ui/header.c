// The tabs.
#include "app/working_set.h"
#include "rnnscope/base/memory.h"
#include "ui/frame.h"

#include <ctype.h>

// How much the header says. The first that fits is used.
typedef struct {
    bool brand, name, titles;
    bool spaced; // between a tab's key and its title
    int gap;     // between tabs
} Header;

static const Header headers[] = {
    {true, true, true, true, 2},   {false, true, true, true, 2},   {false, false, true, true, 2},
    {false, false, true, true, 1}, {false, false, true, false, 1}, {false, true, false, true, 2},
};
static const char BRAND[] = " rnnscope ";
enum { LONGEST_NAME = 20, FILTERED_COUNT = 20 };

Style on_band(const Grid *grid, Ink which) {
    Style style = ink(grid, which);
    style.back = grid->theme->inks[INK_BAND];
    return style;
}

// NULL past the last.
static const View *tab_after(const View *tab) {
    return view_numbered(tab->number + 1);
}

static Phrase tab_key(const View *view) {
    const Binding *binding = common_binding_of(phrase("view %s", view->name).text);
    return binding ? binding_key(binding) : phrase("%d", view->number);
}

// What follows a tab's key. A letter is always set apart, or it would read as part of the title.
static Phrase tab_title(const View *view, const View *chosen, Header header) {
    bool apart = header.spaced || isalpha((unsigned char)*tab_key(view).text);
    return header.titles || view == chosen ? phrase("%s%s", apart ? " " : "", view->title) : (Phrase){{0}};
}

// With the widest tab chosen, so that the header keeps its form from view to view.
static int tabs_width(Header header) {
    const View *widest = view_numbered(1);
    for (const View *view = widest; view; view = tab_after(view))
        widest = string_width(view->title) > string_width(widest->title) ? view : widest;
    int width = -header.gap;
    for (const View *view = view_numbered(1); view; view = tab_after(view))
        width +=
            header.gap + (int)(string_width(tab_key(view).text) + string_width(tab_title(view, widest, header).text));
    return width;
}

static void draw_tabs(const Explorer *explorer, Pen *pen, Header header) {
    Grid *grid = pen->grid;
    const View *chosen = current_view(explorer);
    Style lit = with(ink(grid, INK_ACCENT), REVERSE | BOLD);
    for (const View *view = view_numbered(1); view; view = tab_after(view)) {
        Rect tab = {pen->x, pen->y, 0, 1};
        pen_write(pen, view == chosen ? lit : with(on_band(grid, INK_ACCENT), BOLD), "%s", tab_key(view).text);
        pen_write(pen, view == chosen ? lit : on_band(grid, INK_DIM), "%s", tab_title(view, chosen, header).text);
        tab.width = pen->x - tab.x;
        if (view == chosen && header.gap > 1) {
            grid_put(grid, tab.x - 1, tab.y, ' ', lit);
            grid_put(grid, pen->x, tab.y, ' ', lit);
        }
        grid_target(grid, inset(tab, -1, 0), (Target){"view", view->number, -1});
        pen->x = MIN(pen->x + header.gap, pen->end);
    }
}

void write_what_is_open(const Workspace *workspace, Pen *pen, Colour back) {
    const Session *session = workspace->session;
    const Colour *inks = pen->grid->theme->inks;
    Pen name = {pen->grid, MAX(pen->x, pen->end - (int)string_width(session->setup.name)), pen->y, pen->end};
    pen->end = name.x;
    pen_write(&name, (Style){inks[INK_TEXT], back, BOLD}, "%s", session->setup.name);
    if (working_filter(workspace))
        pen_write_right(pen, (Style){inks[INK_WARNING], back}, "%s of %s · ",
                        with_commas(working_count(workspace)).text, with_commas(session->data->count).text);
    else if (session->data)
        pen_write_right(pen, (Style){inks[INK_DIM], back, FAINT}, "%s · ", counted(session->data->count, "input").text);
}

bool draw_header(const Explorer *explorer, Grid *grid, Rect area) {
    const Session *session = explorer->workspace.session;
    int name = session ? MIN((int)string_width(session->setup.name), LONGEST_NAME) + 4 : 0;
    name += working_filter(&explorer->workspace) ? FILTERED_COUNT : 0;
    const Header *header = headers;
    while (session && header + 1 < headers + COUNT_OF(headers) &&
           header->brand * (int)string_width(BRAND) + tabs_width(*header) + header->name * name > area.width)
        header++;
    grid_fill(grid, area, ' ', on_band(grid, INK_TEXT));
    Pen pen = pen_at(grid, area, 0);
    if (header->brand) {
        pen_write(&pen, with(on_band(grid, INK_TITLE), BOLD), BRAND);
        grid_target(grid, cut_left(&area, pen.x - area.x), (Target){"view", 0, -1});
    }
    if (!session)
        return true;
    pen.x += tabs_width(*header) < pen_room(&pen);
    draw_tabs(explorer, &pen, *header);
    pen.end--;
    if (header->name)
        write_what_is_open(&explorer->workspace, &pen, grid->theme->inks[INK_BAND]);
    return header->name;
}
