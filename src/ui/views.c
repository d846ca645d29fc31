#include "rnnscope/base/memory.h"
#include "ui/view.h"

#include <ctype.h>

const View *view_at(size_t index) {
    for (size_t k = 0; all_features[k]; k++)
        for (size_t part = 0; part < MOST_PARTS && all_features[k]->views[part]; part++)
            if (index-- == 0)
                return all_features[k]->views[part];
    return NULL;
}

static const View *view_named(const char *name) {
    const View *view;
    for (size_t k = 0; (view = view_at(k)) && !string_equal(name, view->name); k++)
        continue;
    return view;
}

const View *view_numbered(int number) {
    const View *view;
    for (size_t k = 0; (view = view_at(k)) && view->number != number; k++)
        continue;
    return view;
}

const View *view_find(const char *name, Error *error) {
    const View *view = isdigit((unsigned char)*name) && !name[1] ? view_numbered(*name - '0') : view_named(name);
    Strings names = {0};
    for (size_t k = 0; !view && view_at(k); k++)
        strings_add(&names, "%s", view_at(k)->name);
    if (!view)
        fail_unknown(error, "view", name, &names, NULL);
    strings_free(&names);
    return view;
}

const View *current_view(const Explorer *explorer) {
    const Workspace *workspace = &explorer->workspace;
    const View *view = view_named(workspace->view);
    return view && (workspace->session || view->needs_no_model)
               ? view
               : view_named(workspace->session ? HOME_VIEW : START_VIEW);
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
    return explorer->workspace.page.title ? page_bindings : view->keys_now ? view->keys_now(explorer) : view->keys;
}

const char *explorer_binding(const Explorer *explorer, const char *key) {
    const char *view = explorer->workspace.page.title ? "page" : current_view(explorer)->name;
    return keymap_lookup(&explorer->keymap, view, active_bindings(explorer), key);
}
