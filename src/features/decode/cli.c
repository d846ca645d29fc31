// `decode`: the model writes on from a prompt, or translates.
#include "app/session/carry.h"
#include "features/answer/answer.h"
#include "features/decode/decode.h"
#include "rnnscope/base/memory.h"

#include <string.h>

const Option decode_options[] = {
    {"count", OPTION_WHOLE, "N", "write at most this many tokens (default 100)"},
    {"temperature", OPTION_NUMBER, "T", "draw each token, more freely as T grows (default 0, the likeliest)"},
    {"start", OPTION_TEXT, "TOKEN", "read this token before the prompt"},
    {"stop", OPTION_TEXT, "TOKEN", "end before this token; \\n is a line break"},
    {"index", OPTION_TEXT, "I", "the input of DATA to translate, or whose other inputs a decoder starts from"},
    {"encoder", OPTION_FILE, "FILE", "where MODEL is a decoder on its own: the model that gives its first state"},
    {"source", OPTION_TEXT, "TEXT", "with --encoder, the text to translate"},
    {"source-vocab", OPTION_FILE, "FILE", "with --encoder, its tokens; default --vocab"},
    {0},
};

bool open_language_model(const Session *session, LanguageModel *language, Error *error) {
    const Arguments *options = &session->setup.options;
    const char *vocabulary = argument(options, "vocab");
    if (model_decoder_input(session->model) != NOT_FOUND)
        return open_translator(session, language, error);
    Tokenizer *tokenizer = session->data ? corpus_tokenizer(session->data) : NULL;
    if (!tokenizer && !vocabulary)
        return FAIL_USAGE(error, "decode needs a model that predicts the next token, and its tokens: --vocab FILE");
    if (string_equal(argument(options, "task"), "regress"))
        return FAIL_USAGE(error, "with --task regress the outputs are values, and decode needs tokens; leave it out");
    Strings assumptions = {0};
    tokenizer = tokenizer ? tokenizer_retain(tokenizer)
                          : tokenizer_open(vocabulary, argument(options, "tokens"), &assumptions, error);
    PadOptions padding = {argument_size(options, "length", session->model->steps),
                          string_equal(argument(options, "pad"), "post")};
    // A few class names that happen to be words, such as "good" and "bad", do not make a language model.
    const Strings *names = &session->task.class_names;
    bool named = tokenizer && names->count == model_output_width(session->model) &&
                 (argument(options, "output-vocab") ||
                  (argument(options, "classes") && 2 * names->count > tokenizer_size(tokenizer)));
    bool ok = tokenizer && language_model_init(language, session->engine, tokenizer, named ? names : NULL, padding,
                                               setup_carries(&session->setup, session->model), error);
    tokenizer_release(tokenizer);
    strings_free(&assumptions);
    return ok;
}

bool read_decoding(const Arguments *options, const LanguageModel *language, Decoding *decoding, Error *error) {
    const char *stop = argument(options, "stop");
    decoding->count = argument_size(options, "count", decoding->count);
    decoding->temperature = argument_number(options, "temperature", decoding->temperature);
    decoding->seed = argument_size(options, "seed", decoding->seed);
    if (decoding->stop == NOT_FOUND && is_translation(options, language))
        decoding->stop = usual_stop(language);
    if (decoding->count > MAX_STEPS)
        return FAIL_USAGE(error, "--count is at most %s", with_commas(MAX_STEPS).text);
    return !stop || language_model_find(language, stop, &decoding->stop, error) || FAIL_WITHIN(error, "--stop");
}

bool read_prompt(const Arguments *options, const LanguageModel *language, const char *text, Passage *passage,
                 Error *error) {
    const char *start = argument(options, "start");
    size_t id = NOT_FOUND;
    if (start && !language_model_find(language, start, &id, error))
        return FAIL_WITHIN(error, "--start");
    if (!start && is_translation(options, language) && (id = usual_start(language)) == NOT_FOUND)
        return FAIL_USAGE(error,
                          "the vocabulary has no token such as <s> for the decoder to begin with; give --start TOKEN");
    if (id != NOT_FOUND)
        passage_add(passage, id, TOKEN_GIVEN);
    if (text && !passage_add_text(passage, language, text, error))
        return false;
    return passage->count || FAIL_USAGE(error, "%s; give --text PROMPT or --start TOKEN",
                                        text ? "the prompt has no token that the vocabulary knows"
                                             : "decode needs something to write on from");
}

static void report_lines(Report *report, const char *text) {
    for (const char *line = text; line; line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL) {
        char *plain = string_format("%.*s", (int)strcspn(line, "\n"), line);
        Text escaped = {0};
        text_add_escaped(&escaped, plain);
        strings_add(&report->lines, "%s", text_string(&escaped));
        strings_add(&report->actions, "%s", "");
        text_free(&escaped);
        free(plain);
    }
}

static void report_passage(const LanguageModel *language, const Passage *passage, size_t given, Report *report) {
    static const char *const endings[] = {"count", "stop", "not finite", "cancelled", "full"};
    char *text = passage_text(passage, language, (Range){given, passage->count});
    cJSON_AddStringToObject(report->json, "text", text);
    cJSON *ids = cJSON_AddArrayToObject(report->json, "ids");
    cJSON *probabilities = cJSON_AddArrayToObject(report->json, "probabilities");
    size_t nameless = 0;
    for (const PassageToken *token = passage->tokens + given; token < passage->tokens + passage->count; token++) {
        cJSON_AddItemToArray(ids, cJSON_CreateNumber((double)language_model_output(language, token->id)));
        cJSON_AddItemToArray(probabilities, cJSON_CreateNumber(token->probability));
        nameless += !tokenizer_token(language->tokenizer, token->id);
    }
    cJSON_AddStringToObject(report->json, "ended", endings[passage->ending]);
    report_lines(report, text);
    free(text);
    if (nameless)
        strings_add(&report->notes, "the text leaves out %s for which the vocabulary has no token",
                    counted(nameless, "id").text);
    if (passage->ending == ENDED_FULL)
        strings_add(&report->notes, "the decoder has room for %s, and the text ends there",
                    counted(language_model_room(language), "token").text);
    if (language->padding.length)
        strings_add(&report->notes, "each token follows from the last %zu alone", language->padding.length);
    else if (!language_model_steps_on(language) && !language_model_translates(language))
        strings_add(&report->notes, "the model is not a chain of forward steps, so it reads the whole text again for "
                                    "each token; --length N bounds that");
}

static void note_usual_tokens(const Arguments *options, const LanguageModel *language, const Passage *passage,
                              const Decoding *decoding, Strings *notes) {
    if (!argument(options, "start"))
        strings_add(notes, "the decoder begins with %s (--start changes it)",
                    id_label(language, passage->tokens[0].id).text);
    if (!argument(options, "stop") && decoding->stop != NOT_FOUND)
        strings_add(notes, "the text ends at %s (--stop changes it)", id_label(language, decoding->stop).text);
}

// All that the model reads besides the text: a source, an encoder's state, or the other inputs of one of DATA.
static bool read_context(const Request *request, LanguageModel *language, Passage *passage, Error *error) {
    const Session *session = request->session;
    bool translates = language_model_translates(language);
    SampleRef input;
    if (argument(request->options, "encoder"))
        return read_encoder(session, request->options, language, true, passage, error);
    if (!check_no_source(request->options, error))
        return false;
    if (!translates && !argument(request->options, "index"))
        return true;
    if (!session->data || (session->data->count > 1 && !argument(request->options, "index")))
        return FAIL_USAGE(error, "say what to translate: --text 'A SENTENCE', or DATA with --index I");
    if (!choose_input(request, &input, error))
        return false;
    passage->state = carried_state(input.source, input.position, session->engine);
    if (translates)
        passage->source = (SampleRef){dataset_retain(input.source), input.position};
    return true;
}

// Every token costs a pass over all the decoder's steps, so an open length grows only as the text needs it.
static bool write_text(LanguageModel *language, const Decoding *decoding, Passage *passage, Progress *progress,
                       Error *error) {
    size_t most = passage->count + decoding->count;
    Decoding rest = *decoding;
    while (decode(language, &rest, passage, progress, error)) {
        if (passage->ending != ENDED_FULL || !engine_model(language->engine)->inputs[language->input].is_open ||
            language_model_room(language) >= passage->count)
            return true;
        language_model_bind(language, language->input, MIN(2 * passage->count, most), &passage->state);
        rest.judge_from = passage->count;
        rest.count = most - passage->count;
    }
    return false;
}

bool run_decode(const Request *request, Report *report, Error *error) {
    const Arguments *options = request->options;
    Strings prompts = argument_list(options, "text");
    LanguageModel language = {0};
    Decoding decoding = USUAL_DECODING;
    Passage passage = {0};
    bool ok =
        open_language_model(request->session, &language, error) &&
        (prompts.count < 2 || FAIL_USAGE(error, "decode writes on from one prompt; give --text once")) &&
        read_decoding(options, &language, &decoding, error) && read_context(request, &language, &passage, error) &&
        read_prompt(options, &language, passage.source.source ? NULL : argument(options, "text"), &passage, error);
    size_t given = decoding.judge_from = passage.count;
    if (ok && is_translation(options, &language))
        note_usual_tokens(options, &language, &passage, &decoding, &report->notes);
    ok = ok && write_text(&language, &decoding, &passage, request->workers.progress, error);
    if (ok)
        report_passage(&language, &passage, MIN(given, passage.count), report);
    if (ok && passage.ending == ENDED_NOT_FINITE)
        ok = FAIL(error, "the model's output is not finite after %s, so no token follows; diagnose looks for the cause",
                  counted(passage.count, "token").text);
    passage_free(&passage);
    language_model_free(&language);
    strings_free(&prompts);
    return ok;
}
