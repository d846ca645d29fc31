// PerturbState one value, or one token, under the cursor.
#include "features/perturb/perturb.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static bool feature_named(const Workspace *workspace, const char *name, size_t *feature, Error *error) {
    const Strings *names = &workspace->session->feature_names;
    size_t features = workspace->trace->features;
    for (*feature = 0; *feature < MIN(names->count, features); ++*feature)
        if (strcasecmp(names->items[*feature], name) == 0)
            return true;
    return (parse_size(name, feature) && *feature < features) ||
           fail_unknown(error, "feature", name, names, phrase("give a name, or 0 to %zu", features - 1).text);
}

bool act_value(Workspace *workspace, const Call *call, Error *error) {
    const Dataset *source = workspace->state.source, *data = workspace->session->data;
    size_t feature, step = cursor_input_step(workspace);
    double typed;
    if (source->kind >= DATA_IDS)
        return FAIL_USAGE(error, "this input is tokens; change one with: token TEXT");
    if (call->words.count != 2 || !parse_number(call->words.items[1], &typed))
        return fail_operands(error, "value");
    if (!feature_named(workspace, call->words.items[0], &feature, error))
        return false;
    float value = (float)(data ? typed * data->scale[feature] + data->offset[feature] : typed);
    value = data && data->clips ? CLAMP(value, data->lowest, data->highest) : value;
    if (!isfinite(value))
        return FAIL_USAGE(error, "%g is too large for the model's numbers", typed);
    Sample sample = sample_of(source, workspace->state.position);
    sample.x[step * source->features + feature] = value;
    Phrase what = phrase("%.24s = %g at step %zu", shown(call->words.items[0]).text, typed, step);
    bool ok = apply_edit(workspace, "edited", &sample, what.text, error);
    sample_free(&sample);
    return ok;
}

void complete_value(const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (!typed->count)
        strings_add_all(choices, &workspace->session->feature_names);
}

// A replacement does both.
typedef struct {
    bool removes;
    const char *adds; // or NULL
} TokenEdit;

static bool edit_text(const Workspace *workspace, TokenEdit edit, size_t step, Sample *sample, Error *error) {
    const Dataset *source = workspace->state.source;
    Strings tokens = {0};
    for (const Token *token = workspace->tokens.items; token < workspace->tokens.items + workspace->tokens.count;
         token++) {
        if (token->step == step && edit.adds)
            strings_add(&tokens, "%s", edit.adds);
        if (token->step != step || !edit.removes)
            strings_add(&tokens, "%s", token->text);
    }
    char *text = tokenizer_join(corpus_tokenizer(source), &tokens);
    bool ok = sample_set_text(source, sample, text) ||
              FAIL(error, "the model has no id for '%s'; try another token", shown(edit.adds ? edit.adds : "").text);
    free(text);
    strings_free(&tokens);
    return ok && (sample->real.begin < sample->real.end || FAIL(error, "that would leave the model nothing to read"));
}

static bool parse_id(const Workspace *workspace, const char *text, size_t *id, Error *error) {
    const Tokenizer *tokenizer = corpus_tokenizer(workspace->state.source);
    size_t vocabulary = model_vocabulary(workspace->session->model);
    *id = tokenizer ? tokenizer_id(tokenizer, text) : NOT_FOUND;
    return ((*id != NOT_FOUND || parse_size(text, id)) && *id < vocabulary) ||
           FAIL_USAGE(error, "'%s' is not %san id from 0 to %zu", shown(text).text,
                      tokenizer ? "a known token or " : "", vocabulary - 1);
}

// The length is fixed, so the ids on the side of the padding give way.
static bool edit_ids(const Workspace *workspace, TokenEdit edit, size_t step, Sample *sample, Error *error) {
    const Tokenizer *tokenizer = corpus_tokenizer(workspace->state.source);
    size_t id = 0, last = workspace->trace->steps - 1;
    if (edit.adds && !parse_id(workspace, edit.adds, &id, error))
        return false;
    float *x = sample->x, pad = tokenizer ? (float)tokenizer_pad_id(tokenizer) : 0;
    bool pads_after = x[last] == pad && x[0] != pad;
    Range *real = &sample->real;
    if (edit.adds && edit.removes) {
        x[step] = (float)id;
    } else if (edit.adds && (pads_after || step == 0)) {
        memmove(x + step + 1, x + step, (last - step) * sizeof *x);
        x[step] = (float)id;
        real->end += real->end <= last;
    } else if (edit.adds) {
        memmove(x, x + 1, (step - 1) * sizeof *x);
        x[step - 1] = (float)id;
        real->begin -= real->begin > 0;
    } else if (real->end - real->begin == 1) {
        return FAIL(error, "that would leave the model nothing to read");
    } else if (pads_after) {
        memmove(x + step, x + step + 1, (last - step) * sizeof *x);
        x[last] = pad;
        real->end--;
    } else {
        memmove(x + 1, x, step * sizeof *x);
        x[0] = pad;
        real->begin++;
    }
    return true;
}

bool act_token(Workspace *workspace, const Call *call, Error *error) {
    const Dataset *source = workspace->state.source;
    const Strings *words = &call->words;
    size_t step = cursor_input_step(workspace);
    if (source->kind < DATA_IDS)
        return FAIL_USAGE(error, "this input is numbers; change one with: value FEATURE X");
    // In quotes, either of these two words is itself a token.
    bool deletes = string_equal(call->text, "delete"),
         inserts = words->count == 2 && string_starts(call->text, "insert ");
    if (words->count != 1U + inserts || string_equal(call->text, "insert"))
        return fail_operands(error, "token");
    TokenEdit edit = {!inserts, deletes ? NULL : words->items[inserts]};
    Sample sample = sample_of(source, workspace->state.position);
    Phrase what = phrase("%s step %zu", deletes ? "Deleted" : inserts ? "Inserted before" : "Replaced", step);
    bool ok = ((step >= sample.real.begin && step < sample.real.end) ||
               FAIL(error, "step %zu is padding; move to a token", step)) &&
              (sample.text ? edit_text : edit_ids)(workspace, edit, step, &sample, error) &&
              apply_edit(workspace, "edited", &sample, what.text, error);
    sample_free(&sample);
    return ok;
}
