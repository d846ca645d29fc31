// `decode` at the prompt, and moving about in the written text. A command that changes the text only leaves a pending
// draft, which `refresh` has written; so undo and redo need know nothing of the job.
#include "app/job.h"
#include "features/decode/decode.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/methods/attribution.h"
#include "ui/view.h"

#include <string.h>

// The prompt has no other way to type a line break.
static char *typed_text(const Strings *words) {
    char *joined = strings_join(words, " ");
    Text text = {0};
    for (const char *at = joined; *at; at += string_starts(at, "\\n") ? 2 : 1)
        text_add_bytes(&text, string_starts(at, "\\n") ? "\n" : at, 1);
    free(joined);
    return text_take(&text);
}

static bool read_source(Workspace *workspace, const Arguments *options, const char *text, Passage *passage,
                        Error *error) {
    const Session *session = workspace->session;
    const char *index = argument(options, "index");
    size_t position = 0;
    if (language_model_room(&decode_state(workspace)->language) == SIZE_MAX)
        return FAIL(error,
                    "this decoder takes one token a run, so the explorer cannot hold its text; use rnnscope decode");
    if (text || index) {
        Dataset *source = text ? session_type_text(session, text, error) : dataset_retain(session->data);
        bool ok = (text ? source != NULL : session_find_input(session, index, &position, error)) &&
                  workspace_set_input(workspace, source, position, error);
        dataset_release(source);
        if (!ok)
            return false;
    }
    cursor_to_decoder(workspace);
    passage_take_source(workspace, passage);
    return true;
}

static bool read_passage(Workspace *workspace, const Arguments *options, const char *text, Passage *passage,
                         Error *error) {
    LanguageModel *language = &decode_state(workspace)->language;
    if (argument(options, "encoder"))
        return read_encoder(workspace->session, options, language, false, passage, error) &&
               read_prompt(options, language, text, passage, error);
    if (!check_no_source(options, error))
        return false;
    if (language_model_translates(language))
        return read_prompt(options, language, NULL, passage, error) &&
               read_source(workspace, options, text, passage, error);
    if (argument(options, "index"))
        return FAIL_USAGE(error, "here decode writes on from the input under the cursor; go to another with: input I");
    return text || argument(options, "start") ? read_prompt(options, language, text, passage, error)
                                              : passage_of_input(workspace, passage, error);
}

static Draft *draft_of_prompt(Workspace *workspace, const Arguments *options, Error *error) {
    char *text = options->operands.count ? typed_text(&options->operands) : NULL;
    Draft *draft = draft_new((Passage){0});
    draft->decoding.seed = argument_size(&workspace->session->setup.options, "seed", 0);
    bool ok = read_passage(workspace, options, text, &draft->passage, error);
    free(text);
    if (!ok)
        undoable_release(draft);
    return ok ? draft : NULL;
}

static bool begin_draft(Workspace *workspace, const Arguments *options, Error *error) {
    bool goes_on = !options->operands.count && !argument(options, "start") && !argument(options, "index") &&
                   !argument(options, "encoder") && draft_is_input(workspace);
    size_t at = goes_on ? draft_cursor(workspace) : 0;
    Draft *draft = goes_on ? draft_branch(workspace, at + 1, phrase("Written again after token %zu", at))
                           : draft_of_prompt(workspace, options, error);
    if (!draft || !read_decoding(options, &decode_state(workspace)->language, &draft->decoding, error)) {
        undoable_release(draft);
        return false;
    }
    draft->pending = true;
    draft->at = draft->passage.source.source ? at : NOT_FOUND;
    draft->end = draft->passage.count + draft->decoding.count;
    state_set_value(&workspace->state, &decode_feature, draft);
    decode_state(workspace)->was_up = true;
    workspace_set_view(workspace, decode_view.name);
    return true;
}

static bool act_decode(Workspace *workspace, const Call *call, Error *error) {
    LanguageModel *language = &decode_state(workspace)->language;
    if (is_writing(workspace) && !call->words.count)
        return writing_stop(workspace, error);
    Arguments options = {0};
    bool ok = parse_prompt_options(command_find("decode"), call, &options, error) &&
              (!argument(&options, "out") || check_out(command_find("decode"), NULL, "", error)) &&
              (language->engine || open_language_model(workspace->session, language, error)) &&
              writing_stop(workspace, error) && job_check_idle(workspace, error) &&
              begin_draft(workspace, &options, error);
    arguments_free(&options);
    return ok;
}

static bool settle_draft(Workspace *workspace, Error *error) {
    return writing_stop(workspace, error) &&
           (current_draft(workspace) || FAIL(error, "nothing has been written yet; run decode first"));
}

static bool act_seek(Workspace *workspace, const Call *call, Error *error) {
    bool was_writing = is_writing(workspace);
    if (!settle_draft(workspace, error))
        return false;
    size_t count = current_draft(workspace)->passage.count, token = string_equal(call->text, "end") ? count - 1 : 0;
    if (!string_equal(call->text, "end") &&
        !parse_move(call->text, was_writing ? count - 1 : draft_cursor(workspace), count, &token) &&
        !parse_index(call->text, "token", count, &token, error))
        return false;
    decode_state(workspace)->candidate = 0;
    bool on_text = !current_draft(workspace)->passage.source.source ||
                   rnn_is_decoder(workspace->session->model, workspace->state.cursor.rnn);
    return (on_text && draft_is_input(workspace) && token == draft_cursor(workspace)) ||
           draft_seek(workspace, token, error);
}

// Stops the writing, with the cursor on the token that the view was showing.
static const PassageToken *token_in_sight(Workspace *workspace, Error *error) {
    size_t candidate = decode_state(workspace)->candidate;
    if (!act_seek(workspace, &(Call){"+0"}, error))
        return NULL;
    decode_state(workspace)->candidate = candidate;
    return &current_draft(workspace)->passage.tokens[draft_cursor(workspace)];
}

static bool act_candidate(Workspace *workspace, const Call *call, Error *error) {
    const PassageToken *token = token_in_sight(workspace, error);
    size_t *candidate = &decode_state(workspace)->candidate, chosen;
    if (!token || (!token->next_count && !FAIL(error, "the model gives no answer here, so no token is likeliest")))
        return false;
    if (!parse_move(call->text, MIN(*candidate, token->next_count - 1), token->next_count, &chosen) &&
        !parse_index(call->text, "candidate", token->next_count, &chosen, error))
        return false;
    *candidate = chosen;
    return true;
}

static bool act_force(Workspace *workspace, const Call *call, Error *error) {
    DecodeState *state = decode_state(workspace);
    const PassageToken *token = token_in_sight(workspace, error);
    if (!token || !job_check_idle(workspace, error))
        return false;
    if (call->words.count > 1 || (!call->words.count && state->candidate >= token->next_count))
        return fail_operands(error, "force");
    size_t id = token->next[state->candidate].id, at = draft_cursor(workspace);
    if (call->words.count && !language_model_find(&state->language, call->words.items[0], &id, error))
        return false;
    Phrase label = id_label(&state->language, id);
    Draft *draft =
        draft_branch(workspace, at + 1,
                     phrase("With %s forced", strlen(label.text) < 40 ? phrase("‘%s’", label.text).text : "a token"));
    passage_add(&draft->passage, id, TOKEN_FORCED);
    draft->decoding.judge_from = draft->at = at;
    state_set_value(&workspace->state, &decode_feature, draft);
    return true;
}

static void complete_force(const Workspace *workspace, const Strings *typed, Strings *choices) {
    const Draft *draft = current_draft(workspace);
    const PassageToken *token = draft && !typed->count ? &draft->passage.tokens[draft_cursor(workspace)] : NULL;
    for (size_t k = 0; token && k < token->next_count; k++)
        strings_add(choices, "%s", id_label(&decode_state(workspace)->language, token->next[k].id).text);
}

static void start_unasked(Workspace *workspace) {
    DecodeState *state = decode_state(workspace);
    Error error;
    bool ok = (state->language.engine || open_language_model(workspace->session, &state->language, &error)) &&
              begin_draft(workspace, &(Arguments){0}, &error);
    string_replace(&state->failure, ok ? NULL : error.message);
}

// The view writes on arrival, which can be undone, and a translation follows the input.
static void open_on_input(Workspace *workspace) {
    DecodeState *state = decode_state(workspace);
    const Draft *draft = current_draft(workspace);
    bool is_up = string_equal(workspace->view, decode_view.name) && workspace->trace;
    if (is_up && workspace->job)
        return;
    if (is_up && !draft && !state->was_up) {
        State before = state_copy(&workspace->state);
        start_unasked(workspace);
        if (state->failure)
            state_free(&before);
        else
            workspace_record(workspace, before, "decode");
    } else if (is_up && draft && draft->passage.source.source && !draft->pending && !draft_is_input(workspace)) {
        start_unasked(workspace);
    }
    state->was_up = is_up;
}

static void refresh(Workspace *workspace) {
    if (!workspace->session)
        return;
    open_on_input(workspace);
    draft_follow_pokes(workspace);
    writing_refresh(workspace);
}

static void free_state(Workspace *workspace) {
    language_model_free(&decode_state(workspace)->language);
    free(decode_state(workspace)->failure);
}

static const Command commands[] = {
    {"decode", "[PROMPT]", "have the model write on from a text, or translate it",
     NEEDS_MODEL | CARRIES_STATE | DESCRIBES | UNDOABLE, act_decode, .run = run_decode, .options = decode_options},
    {"seek", "N|+N|-N|end", "go to a token of the written text", NEEDS_MODEL, act_seek},
    {"candidate", "N|+N|-N", "choose among the likeliest next tokens", NEEDS_MODEL, act_candidate},
    {"force", "[TOKEN]", "make this token, or the chosen one, come next, and write on", NEEDS_MODEL | UNDOABLE,
     act_force, complete_force},
    {0},
};

static const Setting settings[] = {
    {"decode.speed", SETTING_NUMBER, "25", "the most tokens a second that the Decode view shows being written",
     .least = 0.1, .most = 1000000, .personal = true},
    {0},
};

static const Binding keys[] = {{".", "decode"}, {0}};

const Feature decode_feature = {.commands = {commands},
                                .views = {&decode_view},
                                .settings = settings,
                                .keys = keys,
                                .state_size = sizeof(DecodeState),
                                .free_state = free_state,
                                .refresh = refresh,
                                .save = save_draft,
                                .restore = restore_draft};
