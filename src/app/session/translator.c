#include "app/session/translator.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/sides.h"
#include "rnnscope/engine/carried.h"

#include <string.h>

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

// Fills `target` with what the decoder reads as it translates that input.
static bool write_target(const LanguageModel *language, Dataset *typed, size_t position, const SideInput *side,
                         float *target) {
    Passage passage = {.source = {dataset_retain(typed), position},
                       .state = carried_state(typed, position, language->engine)};
    Decoding decoding = {.count = side->shape.steps, .stop = usual_stop(language), .judge_from = 1};
    passage_add(&passage, usual_start(language), TOKEN_GIVEN);
    bool ok = decode(language, &decoding, &passage, NULL, &(Error){0});
    if (ok) {
        passage_fill_state(&passage, language, (Range){0, passage.count}, passage.state);
        memcpy(target, passage.state + side->offset, side_size(side) * sizeof(float));
    }
    passage_free(&passage);
    return ok;
}

// Takes over `targets`, and replaces what was assumed of the missing input.
static void take_targets(Dataset *typed, SideInput *side, float *targets) {
    side->values = array_adopt(TYPE_F32, targets, 2, (const size_t[]){typed->count, side_size(side)});
    char *missing = string_format("nothing was given for the model's input %s, so ", side->name);
    for (size_t k = typed->assumptions.count; k-- > 0;)
        if (string_starts(typed->assumptions.items[k], missing))
            strings_remove(&typed->assumptions, k);
    strings_add(&typed->assumptions, "%sthe decoder reads what it wrote", missing);
    free(missing);
}

void translate_typed(const Session *session, Dataset *typed) {
    size_t input = model_decoder_input(session->model);
    const SideInput *side = input == NOT_FOUND ? NULL : sides_find(typed->sides, session->model->inputs[input].name);
    if (!side || side->values.bytes)
        return;
    LanguageModel language = {0};
    bool ok = open_translator(session, &language, &(Error){0}) && usual_start(&language) != NOT_FOUND &&
              language_model_room(&language) != SIZE_MAX;
    float *targets = NEW(float, typed->count *side_size(side));
    for (size_t position = 0; ok && position < typed->count; position++)
        ok = write_target(&language, typed, position, side, targets + position * side_size(side));
    if (ok)
        take_targets(typed, &typed->sides->items[side - typed->sides->items], targets);
    else
        free(targets);
    language_model_free(&language);
}
