// What is said of a written text.
#include "features/decode/decode.h"
#include "rnnscope/base/memory.h"

enum { QUOTED_WIDTH = 50 };

Phrase id_label(const LanguageModel *language, size_t id) {
    const char *token = tokenizer_token(language->tokenizer, id);
    return token && *token ? shown(token_label(token).text) : phrase("[id %zu]", id);
}

size_t parting_token(const Passage *passage, const Passage *earlier) {
    size_t both = MIN(passage->count, earlier->count), token = 0;
    while (token < both && passage->tokens[token].id == earlier->tokens[token].id)
        token++;
    // A text that was only cut short has not gone another way.
    const Passage *shorter = passage->count < earlier->count ? passage : earlier;
    bool one_ends = both && passage->count != earlier->count &&
                    (shorter->ending == ENDED_AT_STOP || shorter->ending == ENDED_NOT_FINITE);
    return token < both || one_ends ? token : NOT_FOUND;
}

// Up to the stop token; NULL if the source has no label. The caller frees it.
static char *true_text(const Workspace *workspace, const Draft *draft) {
    const Task *task = &workspace->session->task;
    SampleRef source = draft->passage.source;
    Passage truth = {0};
    if (task->kind != TASK_CLASSIFY || !dataset_has_label(source.source, source.position) ||
        !task_labels_every_row(task, source.source))
        return NULL;
    for (size_t row = 0; row < task->rows && task_row_counts(task, source.source, source.position, row); row++) {
        size_t id = task_true_class(task, source.source, source.position, row);
        if (id == draft->decoding.stop)
            break;
        passage_add(&truth, id, TOKEN_GIVEN);
    }
    char *text = passage_text(&truth, &decode_state(workspace)->language, (Range){0, truth.count});
    passage_free(&truth);
    return text;
}

static void add_quoted(Text *text, const char *words) {
    text_add(text, "‘");
    text_add_escaped(text, words);
    text_add(text, "’");
}

static void describe_translation(const Workspace *workspace, const Draft *draft, Text *text) {
    char *own = passage_text(&draft->passage, &decode_state(workspace)->language, (Range){1, draft->passage.count}),
         *truth = true_text(workspace, draft);
    text_add(text, "The model translates it as ");
    if (string_width(own) <= QUOTED_WIDTH)
        add_quoted(text, own);
    else
        text_add(text, "below");
    bool differs = truth && !string_equal(own, truth), quotes = differs && string_width(truth) <= QUOTED_WIDTH;
    text_add(text, "%s",
             !truth     ? ""
             : !differs ? ", as the label has it"
             : quotes   ? ", but the label is "
                        : ", and the label differs");
    if (quotes)
        add_quoted(text, truth);
    text_add(text, ".");
    free(own);
    free(truth);
}

static void describe_writing(const Workspace *workspace, const Draft *draft, Text *text) {
    const LanguageModel *language = &decode_state(workspace)->language;
    const char *noun = tokenizer_splitting(language->tokenizer) == SPLIT_WORDS ? "word" : "character";
    size_t written = 0, likeliest = 0;
    for (size_t k = 1; k < draft->passage.count; k++) {
        const PassageToken *token = &draft->passage.tokens[k];
        written += token->source == TOKEN_WRITTEN;
        likeliest += token->source == TOKEN_WRITTEN && token->probability >= token[-1].next[0].probability;
    }
    text_add(text, "The model wrote %s", written ? counted(written, noun).text : "nothing");
    if (written && likeliest == written)
        text_add(text, ", %sthe likeliest", written > 1 ? "each " : "");
    else if (written)
        text_add(text, ", %s of them the likeliest", likeliest ? with_commas(likeliest).text : "none");
    text_add(text, ".");
}

char *draft_summary(const Workspace *workspace) {
    const DecodeState *state = decode_state(workspace);
    const Draft *draft = current_draft(workspace);
    const Passage *passage = is_writing(workspace) ? &state->live : &draft->passage;
    size_t parting = parting_token(passage, &draft->earlier);
    Text text = {0};
    if (parting != NOT_FOUND && (!draft->pending || parting < passage->count))
        text_add(&text, "%s, the text goes another way from token %zu.", draft->cause.text, parting);
    else if (draft->pending)
        text_add(&text, "The model is writing…");
    else if (draft->earlier.count)
        text_add(&text, "%s, the text is the same as before%s.", draft->cause.text,
                 passage->count == draft->earlier.count ? "" : ", as far as both go");
    else if (draft->passage.source.source)
        describe_translation(workspace, draft, &text);
    else
        describe_writing(workspace, draft, &text);
    if (!draft->pending && passage->ending == ENDED_AT_STOP && !draft->passage.source.source)
        text_add(&text, " It ends at the stop token, ‘%s’.", id_label(&state->language, draft->decoding.stop).text);
    if (!draft->pending && passage->ending == ENDED_FULL)
        text_add(&text, " It ends because the decoder has room for no more.");
    if (!draft->pending && passage->ending == ENDED_NOT_FINITE)
        text_add(&text, " It ends because the output is not finite.");
    return text_take(&text);
}
