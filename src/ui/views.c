#include "features/perturb/overlay.h"
#include "rnnscope/base/memory.h"
#include "ui/view.h"

static const View *const views[] = {&start_view,   &preview_view,  &paint_view,   &step_view,
                                    &map_view,     &coverage_view, &compare_view, &rank_view,
                                    &mutants_view, &lessons_view,  &memory_view};

const View *view_at(size_t index) {
    return index < COUNT_OF(views) ? views[index] : NULL;
}

const View *view_find(const char *name, Error *error) {
    Strings names = {0};
    const View *found = NULL;
    for (size_t k = 0; k < COUNT_OF(views); k++) {
        strings_add(&names, "%s", views[k]->name);
        if (string_equal(name, views[k]->name) || string_equal(name, phrase("%d", views[k]->number).text))
            found = views[k];
    }
    if (!found)
        fail_unknown(error, "view", name, &names, NULL);
    strings_free(&names);
    return found;
}

const View *current_view(const Explorer *explorer) {
    for (size_t k = 0; k < COUNT_OF(views); k++)
        if (string_equal(explorer->workspace.view, views[k]->name) &&
            (explorer->workspace.session || views[k]->needs_no_model))
            return views[k];
    return explorer->workspace.session ? &step_view : &start_view;
}

void *view_state(Explorer *explorer, const View *view) {
    size_t k = 0;
    while (k + 1 < COUNT_OF(views) && views[k] != view)
        k++;
    if (!explorer->view_states)
        explorer->view_states = NEW(void *, COUNT_OF(views));
    if (!explorer->view_states[k])
        explorer->view_states[k] = allocate(1, view->state_size);
    return explorer->view_states[k];
}

void explorer_register_commands(void) {
    commands_register(view_commands);
    for (size_t k = 0; k < COUNT_OF(views); k++)
        if (views[k]->commands)
            commands_register(views[k]->commands);
    commands_register(export_commands);
    commands_register(config_commands);
    commands_register(help_commands);
}
