// An encoder and a decoder, in one file or in two.
#include "features/decode/decode.h"
#include "rnnscope/base/memory.h"

bool open_translator(const Session *session, LanguageModel *language, Error *error) {
    const Arguments *options = &session->setup.options;
    const Model *model = session->model;
    const char *path = argument(options, "output-vocab");
    if (session->task.kind != TASK_CLASSIFY && (argument(options, "task") || !path))
        return FAIL_USAGE(error,
                          "decode needs a decoder whose outputs are tokens, and --output-vocab FILE to name them; for "
                          "values, use predict");
    if (!path && !(path = argument(options, "vocab")))
        return FAIL_USAGE(error, "decode needs the decoder's tokens: --output-vocab FILE");
    Strings assumptions = {0};
    Tokenizer *tokenizer = tokenizer_open(path, NULL, &assumptions, error);
    const Layer *reader = model_input_embedding(model, model_decoder_input(model));
    // The source's vocabulary names the outputs only where both sides look their ids up in one table.
    bool ok =
        tokenizer &&
        (argument(options, "output-vocab") || (reader && layer_owner(model, (size_t)(reader - model->layers)) == 0) ||
         FAIL_USAGE(error,
                    "decode needs the decoder's tokens: --output-vocab FILE, which may be the same file as --vocab")) &&
        language_model_init(language, session->engine, tokenizer, NULL, (PadOptions){0}, false, error);
    tokenizer_release(tokenizer);
    strings_free(&assumptions);
    return ok;
}

static size_t first_known(const LanguageModel *language, const char *spellings) {
    Strings tokens = strings_split(spellings, '|');
    size_t id = NOT_FOUND;
    for (size_t k = 0; k < tokens.count && id >= language_model_ids(language); k++)
        id = tokenizer_id(language->tokenizer, tokens.items[k]);
    strings_free(&tokens);
    return id < language_model_ids(language) ? id : NOT_FOUND;
}

size_t usual_start(const LanguageModel *language) {
    return first_known(language,
                       "<s>|<start>|<START>|[start]|[START]|<sos>|<SOS>|SOS|<bos>|<BOS>|<go>|<GO>|startseq|\t");
}

size_t usual_stop(const LanguageModel *language) {
    return first_known(language, "</s>|<end>|<END>|[end]|[END]|<eos>|<EOS>|EOS|endseq|\n");
}

bool check_no_source(const Arguments *options, Error *error) {
    return !(argument(options, "source") || argument(options, "source-vocab")) ||
           FAIL_USAGE(error,
                      "--source and --source-vocab go with --encoder; a model with its own encoder translates --text");
}

bool read_encoder(const Session *session, const Arguments *options, LanguageModel *language, bool binds,
                  Passage *passage, Error *error) {
    const Arguments *own = &session->setup.options;
    const char *vocabulary =
        argument(options, "source-vocab") ? argument(options, "source-vocab") : argument(own, "vocab");
    if (!argument(options, "source"))
        return FAIL_USAGE(error, "--encoder needs the text to translate: --source 'A SENTENCE'");
    Setup setup = {.name = string_copy("encoder"), .model = string_copy(argument(options, "encoder"))};
    arguments_set(&setup.options, "text", argument(options, "source"));
    arguments_set(&setup.options, "task", "regress");
    if (vocabulary)
        arguments_set(&setup.options, "vocab", vocabulary);
    for (const char *const *name = (const char *[]){"tokens", "pad", "truncate", NULL}; *name; name++)
        if (argument(own, *name))
            arguments_set(&setup.options, *name, argument(own, *name));
    Session *encoder = session_open(&setup, error);
    bool ok =
        (encoder || FAIL_WITHIN(error, "--encoder")) &&
        language_model_encode(language, encoder->engine, (SampleRef){encoder->data}, binds, &passage->state, error);
    session_release(encoder);
    return ok;
}

Dataset *translated_dataset(const LanguageModel *language, const Passage *passage) {
    SampleRef source = passage->source;
    Sample sample = sample_of(source.source, source.position);
    passage_fill_state(passage, language, (Range){0, passage->count}, sample.state);
    Dataset *data = dataset_of_samples("translated", source.source, &sample, &source.position, NULL, 1);
    sample_free(&sample);
    return data;
}
