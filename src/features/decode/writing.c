// The job that writes a pending draft, slowly enough to be watched.
#include "app/job.h"
#include "features/decode/decode.h"
#include "rnnscope/base/memory.h"
#include "ui/view.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

// An input is traced on the explorer's thread, so a long text goes under the cursor a page at a time.
enum { PAGE_MULTIPLY_ADDS = 100000000, SHORTEST_PAGE = 8, LONGEST_PAGE = 1000 };

typedef struct {
    DecodeState *owner;
    Draft *draft;    // the job's own copy
    SampleRef input; // under the cursor when it began
    size_t state_size;
    const Progress *progress;
    _Atomic double interval; // seconds for each token
    double last_time;
    bool succeeded;
    Error error;
    pthread_mutex_t lock; // for the rest
    Passage written;
    float *state;
} Writing;

static void catch_up(Passage *copy, const Passage *passage) {
    while (copy->count < passage->count) {
        PassageToken token = passage->tokens[copy->count];
        APPEND(copy->tokens, copy->count, token);
    }
}

static void wrote(void *context, const Passage *passage, const float *state) {
    Writing *writing = context;
    while (clock_seconds() < writing->last_time + writing->interval && !progress_cancelled(writing->progress))
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    writing->last_time = clock_seconds();
    pthread_mutex_lock(&writing->lock);
    catch_up(&writing->written, passage);
    memcpy(writing->state, state, writing->state_size * sizeof(float));
    pthread_mutex_unlock(&writing->lock);
}

// A failure is left to `finish`, which must end the draft's wait either way.
static bool work(void *data, Workers workers, UNUSED Error *error) {
    Writing *writing = data;
    Passage *passage = &writing->draft->passage;
    Decoding decoding = writing->draft->decoding;
    decoding.count = MAX(writing->draft->end, passage->count) - passage->count;
    decoding.wrote = wrote;
    decoding.context = writing;
    writing->progress = workers.progress;
    writing->succeeded = decode(&writing->owner->language, &decoding, passage, workers.progress, &writing->error);
    return true;
}

static double watched_interval(const Workspace *workspace) {
    bool watched = workspace->program.wake >= 0 && string_equal(workspace->view, decode_view.name);
    return watched ? 1 / setting_number(&workspace->state.settings, "decode.speed") : 0;
}

static void take_written(void *data, Workspace *workspace) {
    Writing *writing = data;
    DecodeState *state = writing->owner;
    writing->interval = watched_interval(workspace);
    pthread_mutex_lock(&writing->lock);
    if (writing->written.count >= state->live.count) {
        state->live.count--; // it may have got its `next` since
        catch_up(&state->live, &writing->written);
        memcpy(state->live_state, writing->state, writing->state_size * sizeof(float));
    }
    pthread_mutex_unlock(&writing->lock);
}

static bool finish(void *data, Workspace *workspace, Error *error) {
    Writing *writing = data;
    State *state = &workspace->state;
    if (!is_writing(workspace))
        return true;
    Draft *draft = undoable_retain(writing->draft);
    draft->pending = false;
    if (draft->passage.ending == ENDED_CANCELLED)
        draft->end = draft->passage.count;
    writing->owner->candidate = 0;
    if (!writing->succeeded) {
        undoable_release(draft);
        state_set_value(state, &decode_feature, NULL);
        *error = writing->error;
        return false;
    }
    if (state->source != writing->input.source || state->position != writing->input.position) {
        dataset_release(draft->input); // the user has gone to another input, and stays there
        draft->input = NULL;
        state_set_value(state, &decode_feature, draft);
    } else if (!draft_show(workspace, draft, MIN(draft->at, draft->passage.count - 1), error)) {
        return false;
    }
    char *summary = draft_summary(workspace);
    string_replace(&workspace->message, NULL);
    if (!string_equal(workspace->view, decode_view.name))
        workspace_say(workspace, MESSAGE_INFO, "%s", summary);
    free(summary);
    return true;
}

static void free_writing(void *data) {
    Writing *writing = data;
    undoable_release(writing->owner->writing);
    writing->owner->writing = NULL;
    passage_free(&writing->owner->live);
    free(writing->owner->live_state);
    undoable_release(writing->draft);
    dataset_release(writing->input.source);
    pthread_mutex_destroy(&writing->lock);
    passage_free(&writing->written);
    free(writing->state);
    free(writing);
}

static size_t page_length(const LanguageModel *language) {
    if (!language_model_steps_on(language) || language->period)
        return language->period;
    if (is_made_for_one_step(engine_model(language->engine)))
        return 1;
    double affordable = PAGE_MULTIPLY_ADDS / model_work(engine_model(language->engine), 1);
    return (size_t)CLAMP(affordable, SHORTEST_PAGE, LONGEST_PAGE);
}

static void start_writing(Workspace *workspace) {
    static const JobKind kind = {work, finish, free_writing, .poll = take_written};
    DecodeState *state = decode_state(workspace);
    Draft *from = state->writing = undoable_retain(state_value(&workspace->state, &decode_feature));
    Writing *writing = NEW(Writing, 1);
    *writing = (Writing){state,
                         draft_copy(workspace, from, from->passage.count),
                         {dataset_retain(workspace->state.source), workspace->state.position},
                         model_state_size(workspace->session->model),
                         .interval = watched_interval(workspace)};
    pthread_mutex_init(&writing->lock, NULL);
    writing->draft->passage.page = page_length(&state->language);
    writing->state = NEW(float, writing->state_size);
    state->live_state = NEW(float, writing->state_size);
    catch_up(&state->live, &from->passage);
    Error error;
    if (!job_start(workspace, "decode", &kind, writing, &error))
        workspace_say(workspace, MESSAGE_ERROR, "%s", error.message);
}

void writing_refresh(Workspace *workspace) {
    const Draft *draft = current_draft(workspace);
    if (decode_state(workspace)->writing && !is_writing(workspace))
        job_cancel(workspace);
    else if (draft && draft->pending && !workspace->job)
        start_writing(workspace);
}

bool writing_stop(Workspace *workspace, Error *error) {
    while (decode_state(workspace)->writing) {
        job_cancel(workspace);
        if (!job_collect(workspace, true, error))
            return false;
    }
    const Draft *draft = current_draft(workspace);
    return !draft || !draft->pending || job_check_idle(workspace, error);
}
