// Opening a session, and saving it.
#include "app/workspace.h"

#include "app/job.h"
#include "rnnscope/base/memory.h"

#include <math.h>

enum { GENERATED_STEPS = 32 };

void workspace_init(Workspace *workspace) {
    *workspace = (Workspace){{.wake = -1}, .view = string_copy(START_VIEW), .anchor = NOT_FOUND};
    features_allocate(workspace, true);
    features_allocate(workspace, false);
}

static void close_session(Workspace *workspace) {
    job_discard(workspace);
    features_free(workspace, false);
    state_free(&workspace->state);
    trace_free(workspace->trace);
    trace_free(workspace->unpoked);
    revisions_clear(&workspace->done);
    revisions_clear(&workspace->undone);
    tokens_free(&workspace->tokens);
    free(workspace->earlier_view);
    free(workspace->view);
    free(workspace->picked);
    free(workspace->order.units);
    free(workspace->message);
    page_close(&workspace->page);
    page_close(&workspace->results);
    watch_free(&workspace->watch);
    session_release(workspace->session);
}

void workspace_close(Workspace *workspace) {
    Workspace closed = {workspace->program,
                        .watch = workspace->watch,
                        .state.settings = settings_copy(&workspace->state.settings),
                        .view = string_copy(FILES_VIEW),
                        .anchor = NOT_FOUND,
                        .input_serial = workspace->input_serial,
                        .quitting = workspace->quitting};
    features_allocate(&closed, false);
    workspace->watch = (Watch){0};
    close_session(workspace);
    *workspace = closed;
}

void workspace_free(Workspace *workspace) {
    close_session(workspace);
    features_free(workspace, true);
    strings_free(&workspace->program.script);
    arguments_free(&workspace->program.options);
}

// Slow waves, or ids at random: something to step through when there is no data.
static Dataset *generate_input(const Model *model) {
    size_t steps = model->steps ? model->steps : GENERATED_STEPS, vocabulary = model_vocabulary(model);
    float *x = NEW(float, steps * model->features);
    Random random = random_stream(0, 0);
    for (size_t feature = 0; feature < model->features; feature++) {
        double turns = random_between(&random, 1, 3), phase = random_between(&random, 0, 1);
        for (size_t step = 0; step < steps; step++) {
            double wave = 0.5 + 0.5 * sin(2 * M_PI * (phase + turns * (double)step / (double)steps));
            x[step * model->features + feature] =
                vocabulary ? (float)((vocabulary > 1) + random_below(&random, vocabulary - 1)) : (float)wave;
        }
    }
    Dataset *data = dataset_of_floats("generated", vocabulary ? DATA_IDS : DATA_NUMBERS, x, 1, steps, model->features);
    free(x);
    return data;
}

static bool start_session(Workspace *fresh, const Settings *old_settings, Error *error) {
    const Session *session = fresh->session;
    const char *layer = argument(&session->setup.options, "layer");
    const Setting *row;
    for (size_t k = 0; (row = setting_at(k)); k++)
        if (row->personal)
            settings_set(&fresh->state.settings, row->name, setting(old_settings, row->name), error);
    size_t rnn = model_default_rnn(session->model);
    if (!setup_apply_settings(&session->setup, &fresh->state.settings, error) ||
        (layer && !model_find_rnn(session->model, layer, &rnn, error)))
        return false;
    fresh->state.cursor.rnn = rnn;
    for (size_t k = 0; all_features[k]; k++)
        if (all_features[k]->make_state)
            all_features[k]->make_state(fresh);
    Dataset *source = session->data ? dataset_retain(session->data) : generate_input(session->model);
    bool ok = workspace_set_input(fresh, source, 0, error);
    dataset_release(source);
    if (!ok)
        return false;
    fresh->state.cursor.step = trace_rnn_real(fresh->trace, rnn).begin;
    fresh->state.cursor.unit = workspace_order(fresh, NULL)[0];
    if (session->setup.explorer && !workspace_restore_bookmark(fresh, session->setup.explorer, error)) {
        error->status = STATUS_FAILED;
        return FAIL_WITHIN(error, "%s: in \"explorer\"", session->setup.file);
    }
    if (layer)
        workspace_set_rnn(fresh, rnn);

    if (!session->data)
        workspace_say(fresh, MESSAGE_INFO,
                      "No data was given, so this input is generated. To use yours: %sopen MODEL DATA",
                      argument(&session->setup.options, "vocab") ? "text A SENTENCE, or " : "");
    return true;
}

bool workspace_open(Workspace *workspace, Session *session, Error *error) {
    if (!features_check_saved(workspace, error))
        return false;
    Workspace fresh = {workspace->program, session_retain(session), .view = string_copy(HOME_VIEW), .anchor = NOT_FOUND,
                       .input_serial = workspace->input_serial};
    features_allocate(&fresh, false);
    if (!start_session(&fresh, &workspace->state.settings, error)) {
        close_session(&fresh);
        return false;
    }
    for (size_t k = 0; all_features[k]; k++)
        if (all_features[k]->after_open)
            all_features[k]->after_open(&fresh, workspace);
    fresh.handling_key = workspace->handling_key;
    close_session(workspace);
    *workspace = fresh;
    features_refresh(workspace);
    return true;
}

static bool open_files(Workspace *workspace, const Arguments *arguments, bool again, Error *error) {
    Setup setup;
    if (!workspace->session)
        mappings_forget_changes();
    if (!setup_resolve(&setup, arguments, false, error))
        return false;
    if (again) {
        cJSON_Delete(setup.explorer);
        setup.explorer = NULL;
    }
    Watch watch = watch_new(arguments, &setup);
    Session *session = session_open(&setup, error);
    const char *changed = watch_changed_file(&watch);
    bool ok = (!changed || FAIL(error, "%s: changed while it was being read; try again when it is whole", changed)) &&
              session && workspace_open(workspace, session, error);
    if (ok && workspace->program.keeps_history && !argument(&watch.arguments, "sample"))
        recent_add(&session->setup);
    if (ok)
        workspace->watch = watch;
    else
        watch_free(&watch);
    session_release(session);
    return ok;
}

bool workspace_open_files(Workspace *workspace, const Arguments *arguments, Error *error) {
    return open_files(workspace, arguments, false, error);
}

bool workspace_reopen(Workspace *workspace, Error *error) {
    return open_files(workspace, &workspace->watch.arguments, true, error);
}

bool workspace_save(Workspace *workspace, const char *path, Error *error) {
    const Setup *setup = &workspace->session->setup;
    if (!path_has_extension(path, ".json"))
        return FAIL_USAGE(error, "%s: a setup file's name ends in .json", path);
    return check_not_an_input(setup, path, error) &&
           setup_write(setup, &workspace->state.settings, workspace_bookmark(workspace), path, error);
}
