// What is said of a written text.
#include "features/decode/decode.h"
#include "rnnscope/base/memory.h"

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
    else
        describe_writing(workspace, draft, &text);
    if (!draft->pending && passage->ending == ENDED_AT_STOP)
        text_add(&text, " It ends at the stop token, ‘%s’.", id_label(&state->language, draft->decoding.stop).text);
    if (!draft->pending && passage->ending == ENDED_NOT_FINITE)
        text_add(&text, " It ends because the output is not finite.");
    return text_take(&text);
}
