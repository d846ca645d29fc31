// The source of a translation, in one file with the decoder or in another.
#include "features/decode/decode.h"
#include "rnnscope/base/memory.h"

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
