#include "rnnscope/base/memory.h"
#include "ui/view.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

const View *view_at(size_t index) {
    for (size_t k = 0; all_features[k]; k++)
        for (size_t part = 0; part < MOST_PARTS && all_features[k]->views[part]; part++)
            if (index-- == 0)
                return all_features[k]->views[part];
    return NULL;
}

// By its name, or else by its number.
static const View *view_with(const char *name, int number) {
    const View *view;
    for (size_t k = 0; (view = view_at(k)) && !string_equal(name, view->name) && view->number != number; k++)
        continue;
    return view;
}

const View *view_numbered(int number) {
    return view_with(NULL, number);
}

Strings view_names(void) {
    Strings names = {0};
    for (size_t k = 0; view_at(k); k++)
        strings_add(&names, "%s", view_at(k)->name);
    return names;
}

const View *view_find(const char *name, Error *error) {
    size_t number;
    const View *view = view_with(name, parse_size(name, &number) && number < INT_MAX ? (int)number : -1);
    if (!view)
        fail_among(error, "view", name, view_names(), NULL);
    return view;
}

char *view_summary(const View *view) {
    const char *rest = view->about + 1, *end = strstr(rest, ". ");
    return string_format("%c%.*s", tolower((unsigned char)*view->about),
                         (int)(end ? end - rest : (long)strlen(rest) - 1), rest);
}

const View *current_view(const Explorer *explorer) {
    const Workspace *workspace = &explorer->workspace;
    const View *view = view_with(workspace->view, -1);
    return view && (workspace->session || view->needs_no_model)
               ? view
               : view_with(workspace->session ? HOME_VIEW : START_VIEW, -1);
}

void *view_state(Explorer *explorer, const View *view) {
    size_t k = 0;
    while (view_at(k + 1) && view_at(k) != view)
        k++;
    if (!explorer->view_states[k])
        explorer->view_states[k] = allocate(1, view->state_size);
    return explorer->view_states[k];
}

Page *active_list(Explorer *explorer) {
    const View *view = current_view(explorer);
    return explorer->workspace.page.title ? &explorer->workspace.page : view->list ? view->list(explorer) : NULL;
}

const Binding *active_bindings(const Explorer *explorer) {
    const View *view = current_view(explorer);
    if (explorer->workspace.page.query)
        return palette_bindings;
    return explorer->workspace.page.title ? page_bindings : view->keys_now ? view->keys_now(explorer) : view->keys;
}

const char *explorer_binding(const Explorer *explorer, const char *key) {
    if (explorer->workspace.page.query && string_width(key) == 1)
        return NULL;
    for (size_t k = 0; view_at(k); k++) {
        const char *taken = view_at(k)->key_beside ? view_at(k)->key_beside(explorer, key) : NULL;
        if (taken)
            return taken;
    }
    const char *view = explorer->workspace.page.title ? "page" : current_view(explorer)->name;
    return keymap_lookup(&explorer->keymap, view, active_bindings(explorer), key);
}

char *explorer_key_command(const Explorer *explorer, const char *key) {
    char *typing = palette_typing(&explorer->workspace.page, key);
    return typing ? typing : string_copy(explorer_binding(explorer, key));
}
