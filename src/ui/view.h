// A view is a function of the workspace and a rectangle. Its feature lists it.
#pragma once

#include "ui/explorer.h"
#include "ui/widgets.h"

typedef struct View {
    const char *name, *title;
    int number;        // its place in the header, from 1; 0 for none
    const char *about; // what it shows, for help. The first sentence stands alone in the palette
    void (*draw)(Explorer *explorer, Grid *grid, Rect area);
    const Binding *keys;

    void (*csv)(Explorer *explorer, Text *csv); // what it shows, as a table; may be NULL
    Page *(*list)(Explorer *explorer);          // what `scroll` and `choose` act on; may be NULL
    bool own_hints;                             // the footer leaves out the keys that move the cursor
    bool needs_no_model;
    size_t state_size;
    void (*free_state)(void *state);                      // what the state points to; may be NULL
    const Binding *(*keys_now)(const Explorer *explorer); // for a view with modes, in the place of `keys`; may be NULL
    const char *help_topic;                               // that its help also shows; may be NULL
    // For a view that stays beside the others while it is in use. Each says whether it is; all may be NULL.
    bool (*draw_beside)(Explorer *explorer, Grid *grid, Rect *area); // takes its place off *area
    bool (*write_status)(Explorer *explorer, Pen *pen);
    const char *(*key_beside)(const Explorer *explorer, const char *key); // the command of a key that it takes for now
} View;

// NULL past the last.
const View *view_at(size_t index);
Strings view_names(void);
const View *view_find(const char *name, Error *error);
// NULL when no tab has that number.
const View *view_numbered(int number);
// The first sentence of its `about`, as a command's summary is written. The caller frees it.
char *view_summary(const View *view);
const View *current_view(const Explorer *explorer);
// Zeroed at first.
void *view_state(Explorer *explorer, const View *view);

// The page over the view, or else the view's own list, or NULL.
Page *active_list(Explorer *explorer);
const Binding *active_bindings(const Explorer *explorer);
extern const Binding page_bindings[], palette_bindings[];
// The lines of a list, scrolled to its selection.
void draw_list(Grid *grid, Rect area, Page *page);
// Dims what lies behind a page or a menu. A click there runs the command.
void draw_backdrop(Grid *grid, Rect area, const char *command);
void draw_page(Grid *grid, Rect area, Page *page);
void draw_palette(Grid *grid, Rect area, Page *page);
// The command that adds a key to the palette's query, or NULL. The caller frees it.
char *palette_typing(const Page *page, const char *key);
bool page_choosable(const Page *page, size_t line);
void page_scroll(Page *page, long by);
