// Which token each output stands for, and how much of a text the model reads.
#include "methods/decode/reader.h"
#include "rnnscope/base/memory.h"

size_t model_decoder_input(const Model *model) {
    for (size_t input = 0; input < model->input_count; input++)
        if (input != model->main_input && model->inputs[input].value == value_axis(model, model->layer_count))
            return input;
    return NOT_FOUND;
}

bool language_model_translates(const LanguageModel *language) {
    return language->input != engine_model(language->engine)->main_input;
}

size_t language_model_ids(const LanguageModel *language) {
    const Model *model = engine_model(language->engine);
    const Layer *embedding = model_input_embedding(model, language->input);
    return embedding ? model->layers[layer_owner(model, (size_t)(embedding - model->layers))]
                           .directions[0]
                           .weights[WEIGHT_KERNEL]
                           .rows
                     : model_input_shape(model, language->input).width;
}

// Whether the last state of one run can be handed to the next.
static bool can_hand_on(const Model *model, size_t rnn) {
    const Layer *layer = rnn_layer(model, rnn);
    Shape shapes[MAX_LAYERS + 1];
    return layer->direction_count == 1 && !layer->directions[0].reads_backwards &&
           (rnn_initial_value(model, rnn, SIGNAL_H) == NOT_FOUND ||
            (model_shapes(model, MAX(model->steps, 1), shapes, &(Error){0}) &&
             rnn_state_input_index(model, rnn, SIGNAL_H, 0, shapes) != NOT_FOUND));
}

// Whether a layer starts in another input, or in a part of one.
static bool starts_in_an_input(const Model *model) {
    for (size_t rnn = 0; rnn < model->rnn_count; rnn++)
        if (rnn_initial_value(model, rnn, SIGNAL_H) != NOT_FOUND && can_hand_on(model, rnn))
            return true;
    return false;
}

size_t language_model_room(const LanguageModel *language) {
    const Model *model = engine_model(language->engine);
    size_t steps = language_model_translates(language) ? model_input_shape(model, language->input).steps : SIZE_MAX;
    return steps == 1 && starts_in_an_input(model) ? SIZE_MAX : steps;
}

// Of a token, or of its token_label.
static size_t id_of_label(const Tokenizer *tokenizer, const char *label) {
    size_t id = tokenizer_id(tokenizer, label);
    for (const char *const *blank = (const char *[]){" ", "\n", NULL}; id == NOT_FOUND && *blank; blank++)
        if (string_equal(label, token_label(*blank).text))
            id = tokenizer_id(tokenizer, *blank);
    return id;
}

static bool match_outputs(LanguageModel *language, const Strings *names, Error *error) {
    const Model *model = engine_model(language->engine);
    size_t width = model_output_width(model), limit = language_model_ids(language),
           size = tokenizer_size(language->tokenizer);
    if (!model_input_embedding(model, language->input) && limit != size)
        return FAIL(error, "%s: has no embedding and reads %s a step, and the vocabulary has %s; check --%s",
                    model->path, counted(limit, "feature").text, counted(size, "id").text,
                    language_model_translates(language) ? "output-vocab" : "vocab");
    if (width < 2 || (!names && width != limit && (width != size || size > limit)))
        return FAIL(error,
                    "%s: its outputs are not tokens: it gives %s and reads %s. decode needs a model that predicts "
                    "the next token; for this one's answers, use predict",
                    model->path, counted(width, "value").text, counted(limit, "token").text);
    language->ids = NEW(size_t, width);
    for (size_t output = 0; output < width; output++) {
        size_t id = names ? id_of_label(language->tokenizer, names->items[output]) : output;
        language->ids[output] = id == NOT_FOUND && !tokenizer_token(language->tokenizer, output) ? output : id;
        if (names && language->ids[output] >= limit)
            return FAIL(error,
                        "%s: its output '%s' is no token that it can read, so it cannot write on; for its answers, "
                        "use predict",
                        model->path, names->items[output]);
    }
    return true;
}

// Whether a row of its output follows from the same row of what the main input led to, and from no other.
static bool keeps_to_its_step(const Model *model, const Layer *layer) {
    if (layer->kind == LAYER_ATTENTION || layer->kind == LAYER_WEIGHTED_SUM || layer->kind == LAYER_DOT)
        return !model_depends(model, layer->from[1], 0) && !layer->sums_steps[0] && !layer->causal;
    return layer_is_recurrent(layer) || layer_is_rowwise(layer) || layer->kind == LAYER_FINAL_STATE ||
           layer->kind == LAYER_ELEMENTWISE || (layer->kind == LAYER_CONCATENATE && !layer->along_steps) ||
           (layer->kind == LAYER_REDUCE && layer->reduction == REDUCE_LAST);
}

bool is_made_for_one_step(const Model *model) {
    return model->steps == 1 && !model->is_chain;
}

bool reads_stepwise(const Model *model) {
    for (size_t rnn = 0; rnn < model->rnn_count; rnn++)
        if (!model_depends(model, rnn_source(model, rnn), 0) || !can_hand_on(model, rnn))
            return false;
    for (size_t l = 0; !is_made_for_one_step(model) && l < model->layer_count; l++)
        if (layer_feeds_output(model, l) && model_depends(model, l + 1, 0) &&
            !keeps_to_its_step(model, &model->layers[l]))
            return false;
    return true;
}

bool language_model_init(LanguageModel *language, Engine *engine, Tokenizer *tokenizer, const Strings *names,
                         PadOptions padding, bool carries, Error *error) {
    const Model *model = engine_model(engine);
    size_t decoder = model_decoder_input(model);
    *language =
        (LanguageModel){engine_retain(engine), decoder == NOT_FOUND ? model->main_input : decoder,
                        tokenizer_retain(tokenizer), .padding = decoder == NOT_FOUND ? padding : (PadOptions){0}};
    if (decoder == NOT_FOUND && (carries || starts_in_an_input(model)) && reads_stepwise(model)) {
        language->padding.length = 0;
        for (size_t rnn = 0; rnn < model->rnn_count; rnn++)
            language->period = rnn_carries(model, rnn) ? language->period : padding.length;
    }
    if (match_outputs(language, names, error))
        return true;
    language_model_free(language);
    return false;
}

void language_model_free(LanguageModel *language) {
    engine_free(language->engine);
    tokenizer_release(language->tokenizer);
    free(language->ids);
    *language = (LanguageModel){0};
}

bool language_model_steps_on(const LanguageModel *language) {
    return !language_model_translates(language) && !language->padding.length &&
           reads_stepwise(engine_model(language->engine));
}

size_t language_model_output(const LanguageModel *language, size_t id) {
    size_t width = model_output_width(engine_model(language->engine));
    if (id < width && language->ids[id] == id)
        return id;
    for (size_t output = 0; output < width; output++)
        if (language->ids[output] == id)
            return output;
    return NOT_FOUND;
}

static size_t find_spelled(const Tokenizer *tokenizer, const char *token) {
    static const char *const spellings[][2] = {{"space", " "}, {"\\n", "\n"}, {"\\t", "\t"}, {"\\r", "\r"}};
    size_t id = id_of_label(tokenizer, token);
    for (size_t k = 0; id == NOT_FOUND && k < COUNT_OF(spellings); k++)
        if (string_equal(token, spellings[k][0]))
            id = tokenizer_id(tokenizer, spellings[k][1]);
    Strings pieces = tokenizer_split(tokenizer, token);
    if (id == NOT_FOUND && pieces.count == 1)
        id = tokenizer_id(tokenizer, pieces.items[0]);
    strings_free(&pieces);
    return id;
}

bool language_model_find(const LanguageModel *language, const char *token, size_t *id, Error *error) {
    *id = find_spelled(language->tokenizer, token);
    return *id < language_model_ids(language) ||
           FAIL_USAGE(error, "'%s' is no token of this model; give one %s of its vocabulary", token,
                      tokenizer_splitting(language->tokenizer) == SPLIT_WORDS ? "word" : "character");
}

bool passage_add_text(Passage *passage, const LanguageModel *language, const char *text, Error *error) {
    Tokens tokens = tokenizer_encode(language->tokenizer, text, (PadOptions){0});
    size_t limit = language_model_ids(language);
    bool ok = true;
    for (const Token *token = tokens.items; ok && token < tokens.items + tokens.count; token++) {
        if (token->status == TOKEN_DROPPED)
            continue;
        ok = token->id < limit || FAIL(error, "'%s' is id %zu, and the model's embedding ends at id %zu; check --vocab",
                                       token->text, token->id, limit - 1);
        passage_add(passage, token->id, TOKEN_GIVEN);
    }
    tokens_free(&tokens);
    return ok;
}
