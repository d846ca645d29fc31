// Which keys the footer shows, when there is no room for them all.
#include "rnnscope/base/memory.h"
#include "ui/frame.h"

// Room goes to them in this order.
typedef enum {
    CLAIM_FIRST,     // the way to everything else, and a key that is known to change meaning with the view
    CLAIM_ATTACK,    //
    CLAIM_LEADING,   // the first two of the common keys, and of the view's
    CLAIM_TIMELY,    // a feature's timely_key
    CLAIM_DIFFERENT, // any other character that means something else here than elsewhere
    CLAIM_REST,
    CLAIMS
} Claim;

typedef struct {
    const Binding *binding;
    Claim claim;
    bool at_right;
    Pen *row; // that it is given; NULL for none
} Hint;

typedef struct {
    Hint *items;
    size_t count;
} Hints;

static Phrase hint_keys(const Binding *binding) {
    return binding->hint_keys ? phrase("%s", binding->hint_keys) : binding_key(binding);
}

static int hint_width(const Binding *binding) {
    return (int)(string_width(hint_keys(binding).text) + string_width(binding->hint)) + 3;
}

// Unless the key has been given another command, by the view or by the user.
static void add_hint(const Explorer *explorer, Hints *hints, Hint hint) {
    const Page *page = &explorer->workspace.page;
    const Binding *binding = hint.binding;
    if (!binding || !binding->hint ||
        !string_equal(explorer_binding(explorer, binding_key(binding).text), binding->command) ||
        (page->title && string_equal(binding->command, "choose") && !page_choosable(page, page->selected)))
        return;
    for (size_t k = 0; k < hints->count; k++)
        if (string_equal(hints->items[k].binding->command, binding->command))
            return;
    APPEND(hints->items, hints->count, hint);
}

static void add_table(const Explorer *explorer, Hints *hints, const Binding *table, size_t leading_until) {
    for (; table && table->keys; table++) {
        Phrase key = binding_key(table);
        const char *common = keymap_lookup(&(KeyChanges){0}, "", NULL, key.text);
        bool differs = !string_equal(common, table->command);
        Claim claim = differs && key_varies_by_view(key.text)                            ? CLAIM_FIRST
                      : hints->count < leading_until || string_equal(key.text, "Escape") ? CLAIM_LEADING
                      : differs && common && string_width(key.text) == 1                 ? CLAIM_DIFFERENT
                                                                                         : CLAIM_REST;
        add_hint(explorer, hints, (Hint){table, claim});
    }
}

static Hints gather_hints(const Explorer *explorer) {
    static const Binding attack = {"a", "attack", "attack"}, prompt = {":", "prompt", "command"},
                         palette = {"C-p", "palette", "menu", "^P"}, help = {"?", "help", "help"};
    const View *view = current_view(explorer);
    bool covered = explorer->workspace.page.title;
    Hints hints = {0};
    for (size_t k = 0; !covered && view->number && !view->own_hints && all_features[k]; k++)
        add_table(explorer, &hints, all_features[k]->keys, 2);
    add_table(explorer, &hints, active_bindings(explorer), hints.count + (hints.count ? 1 : 3));
    for (size_t k = 0; !covered && view->number && explorer->workspace.session && all_features[k]; k++)
        if (all_features[k]->timely_key)
            add_hint(explorer, &hints, (Hint){all_features[k]->timely_key(&explorer->workspace), CLAIM_TIMELY});
    if (!covered && !view->needs_no_model)
        add_hint(explorer, &hints, (Hint){&attack, CLAIM_ATTACK, true});
    add_hint(explorer, &hints, (Hint){&prompt, CLAIM_REST, true});
    add_hint(explorer, &hints, (Hint){&palette, CLAIM_ATTACK, true});
    add_hint(explorer, &hints, (Hint){&help, CLAIM_FIRST, true});
    return hints;
}

// Gives the row to those that have none yet, while they fit. Returns the room that is left.
static int fill_row(Hints *hints, Pen *row) {
    int room = pen_room(row);
    for (Claim claim = 0; claim < CLAIMS; claim++) {
        for (size_t k = 0; k < hints->count; k++) {
            Hint *hint = &hints->items[k];
            if (hint->row || hint->claim != claim || hint_width(hint->binding) > room)
                continue;
            hint->row = row;
            room -= hint_width(hint->binding);
        }
    }
    return room;
}

static void draw_echo(const Explorer *explorer, Grid *grid, Rect *area) {
    enum { LONGEST_ECHO = 36 };
    if (!setting_is(&explorer->workspace.state.settings, "echo", "on") || !*explorer->echo.text)
        return;
    Style lit = with(ink(grid, INK_ACCENT), REVERSE | BOLD);
    Rect place = cut_right(area, MIN((int)string_width(explorer->echo.text), MIN(LONGEST_ECHO, area->width / 3)) + 2);
    Pen pen = pen_at(grid, inset(place, 1, 0), 0);
    grid_fill(grid, place, ' ', lit);
    pen_write(&pen, lit, "%s", explorer->echo.text);
}

void draw_footer(const Explorer *explorer, Grid *grid, Rect area, Pen overflow) {
    grid_fill(grid, area, ' ', on_band(grid, INK_TEXT));
    draw_echo(explorer, grid, &area);
    Pen footer = pen_at(grid, area, 0);
    Hints hints = gather_hints(explorer);
    int spare = fill_row(&hints, &footer);
    fill_row(&hints, &overflow);
    for (size_t k = 0; k < hints.count; k++) {
        const Binding *binding = hints.items[k].binding;
        Pen *pen = hints.items[k].row;
        if (!pen)
            continue;
        if (pen == &footer && hints.items[k].at_right) {
            pen->x += spare;
            spare = 0;
        }
        Style (*style)(const Grid *, Ink) = pen == &footer ? on_band : ink;
        grid_target(grid, (Rect){pen->x, pen->y, hint_width(binding), 1}, (Target){binding->command, -1, -1});
        pen_write(pen, with(style(grid, INK_ACCENT), BOLD), " %s", hint_keys(binding).text);
        pen_write(pen, style(grid, INK_DIM), " %s ", binding->hint);
    }
    free(hints.items);
}
