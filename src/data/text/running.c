// Running text, cut into windows whose targets are the tokens that follow.
#include "data/parts.h"
#include "data/text/corpus_parts.h"
#include "rnnscope/base/memory.h"

#include <string.h>

typedef struct {
    float *ids;
    char **unknown; // as written, or NULL for a token that the vocabulary has
    size_t count;
} Stream;

static void stream_free(Stream *stream) {
    for (size_t k = 0; k < stream->count; k++)
        free(stream->unknown[k]);
    free(stream->unknown);
    free(stream->ids);
}

static bool add_line(Stream *stream, const Corpus *corpus, const char *line, size_t number, TokenCounts *counts,
                     Error *error) {
    Tokens tokens = tokenizer_encode(corpus->tokenizer, line, (PadOptions){SIZE_MAX, true, true});
    count_tokens(counts, &tokens);
    const Token *beyond = corpus_find_out_of_range(corpus, &tokens);
    bool ok = !beyond || refuse_token(corpus, beyond, phrase("line %zu", number).text, error);
    for (const Token *token = tokens.items; token < tokens.items + tokens.count; token++) {
        size_t count = stream->count;
        if (token->status == TOKEN_DROPPED)
            continue;
        APPEND(stream->unknown, count, token->status == TOKEN_UNKNOWN ? string_copy(token->text) : NULL);
        APPEND(stream->ids, stream->count, (float)token->id);
    }
    tokens_free(&tokens);
    return ok;
}

// A line at a time, since a token takes many bytes while it is being split off.
static bool read_stream(Stream *stream, Dataset *data, const char *text, Error *error) {
    bool words = tokenizer_splitting(data->corpus->tokenizer) == SPLIT_WORDS, ok = true;
    TokenCounts counts = {0};
    for (size_t number = 1; ok && *text; number++) {
        size_t length = strcspn(text, "\n"), with_break = length + (text[length] == '\n');
        char *line = memcpy(NEW(char, with_break + 1), text, words ? length : with_break);
        ok = (within_limit(length, MAX_ONE_TEXT_BYTES, "bytes", "break it into several", error) ||
              FAIL_WITHIN(error, "line %zu", number)) &&
             add_line(stream, data->corpus, line, number, &counts, error);
        free(line);
        text += with_break;
    }
    note_unknown_tokens(data, &counts);
    free(counts.first_unknown);
    return ok;
}

static char *text_of(const Stream *stream, const Tokenizer *tokenizer, Range tokens) {
    Strings borrowed = {NEW(char *, tokens.end - tokens.begin)};
    for (size_t k = tokens.begin; k < tokens.end; k++)
        borrowed.items[borrowed.count++] =
            stream->unknown[k] ? stream->unknown[k] : (char *)tokenizer_token(tokenizer, (size_t)stream->ids[k]);
    char *text = tokenizer_join(tokenizer, &borrowed);
    free(borrowed.items);
    return text;
}

// A model that is yet to be made will answer at every step.
bool targets_each_step(const Model *model, size_t steps) {
    return !model || model_answers_each_step(model, steps);
}

// The ids of --output-vocab need not be those of the input.
static bool number_as_outputs(Dataset *data, const DataOptions *options, Error *error) {
    Strings ignored = {0};
    Tokenizer *outputs = tokenizer_open(options->output_vocabulary, NULL, &ignored, error);
    bool ok = outputs != NULL;
    for (size_t k = 0; ok && k < data->count * data->label_width; k++) {
        if (label_is_ignored(data, k))
            continue;
        const char *token = corpus_token_name(data, (size_t)data->labels[k]);
        size_t id = tokenizer_id(outputs, token);
        id = id == NOT_FOUND ? tokenizer_unknown_id(outputs) : id;
        data->labels[k] = (float)id;
        ok = id != NOT_FOUND || FAIL(error, "has '%.40s', and %s has neither that nor <unk>; check --output-vocab",
                                     token_label(token).text, path_name(options->output_vocabulary));
    }
    tokenizer_release(outputs);
    strings_free(&ignored);
    return ok;
}

static bool take_windows(Dataset *data, Stream *stream, bool each_step, Error *error) {
    Corpus *corpus = data->corpus;
    size_t steps = data->steps, width = data->label_width = each_step ? steps : 1;
    if (!within_limit(size_product(data->count, steps), MAX_DATA_VALUES, "tokens in its windows",
                      "give a longer --stride, or choose some with --range", error) ||
        !(data->labels = allocate_checked(data->count * width, sizeof(float), error)))
        return false;
    strings_free(&corpus->texts);
    corpus->texts = (Strings){NEW(char *, data->total), data->total};
    corpus->lengths = NEW(size_t, data->total);
    for (size_t index = data->first; index < data->first + data->count; index++) {
        size_t start = index * corpus->stride;
        corpus->texts.items[index] = text_of(stream, corpus->tokenizer, (Range){start, start + steps});
        corpus->lengths[index] = steps;
        memcpy(data->labels + (index - data->first) * width, stream->ids + start + 1 + steps - width,
               width * sizeof(float));
    }
    data->values = array_of(TYPE_F32, stream->ids, 2, (size_t[]){data->total, steps});
    data->values.strides[0] = corpus->stride * sizeof(float);
    data->values.owner = blob_adopt(stream->ids, stream->count * sizeof(float));
    stream->ids = NULL;
    return true;
}

static bool cut_stream(Dataset *data, Stream *stream, const DataOptions *options, const Model *model, Error *error) {
    size_t steps = data->steps = data->corpus->padding.length = running_window(options, model);
    if (!steps)
        return FAIL_USAGE(error, "is running text, and %s; say how many tokens make an input, as in --window 50",
                          model ? "the model has no length of its own" : "the model is new");
    if (!within_limit(steps, MAX_STEPS, "steps", "give a shorter --window", error) ||
        (model && !model_check_length(model, steps, error)))
        return false;
    if (stream->count <= steps)
        return FAIL(error,
                    "has %s, too few for a window of %zu and the token after it; give more text, or a shorter --window",
                    counted(stream->count, "token").text, steps);
    bool each_step = targets_each_step(model, steps);
    size_t stride = data->corpus->stride = options->stride                 ? options->stride
                                           : each_step || options->carries ? steps
                                                                           : 1;
    data->total = (stream->count - steps - 1) / stride + 1;
    data->corpus->padding.pad_after |= each_step && !options->pad;
    size_t left_out = stream->count - ((data->total - 1) * stride + steps + 1);
    strings_add(&data->assumptions, "the text has %s, in windows of %zu that start %zu apart (--stride changes it)%s",
                counted(stream->count, "token").text, steps, stride,
                left_out ? phrase("; the last %s, left out, fill%s no window", counted(left_out, "token").text,
                                  left_out == 1 ? "s" : "")
                               .text
                         : "");
    return dataset_select_range(data, options->range, error) && take_windows(data, stream, each_step, error) &&
           (!options->output_vocabulary || number_as_outputs(data, options, error));
}

size_t running_window(const DataOptions *options, const Model *model) {
    return options->window ? options->window : model ? model->steps : 0;
}

bool running_load(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    if (options->length)
        return FAIL_USAGE(error, "is running text, which is not padded or cut; give --window in the place of --length");
    Stream stream = {0};
    bool ok = read_stream(&stream, data, data->corpus->texts.items[0], error) &&
              cut_stream(data, &stream, options, model, error);
    stream_free(&stream);
    return ok;
}

bool running_label_typed(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    size_t steps = data->steps;
    if (steps < 2 || !targets_each_step(model, steps))
        return true;
    data->label_width = steps;
    data->labels = NEW(float, data->count *steps);
    for (size_t position = 0; position < data->count; position++) {
        Range real = corpus_real_steps(data, position);
        float *labels = data->labels + position * steps;
        array_read(&data->values, (data->first + position) * steps + 1, steps - 1, labels);
        for (size_t step = 0; step < steps; step++)
            labels[step] = step >= real.begin && step + 1 < real.end ? labels[step] : IGNORED_LABEL;
    }
    return !options->output_vocabulary || number_as_outputs(data, options, error);
}

char *corpus_text_up_to(const Dataset *data, size_t position, size_t step, size_t count) {
    const Corpus *corpus = data->corpus;
    if (!corpus || (data->features > 1 && !corpus->one_hot))
        return string_copy("");
    size_t index = dataset_index(data, position), start = index * corpus->stride;
    size_t before = corpus->stride ? start + step : step - MIN(step, dataset_real_steps(data, position).begin);
    Strings tokens = {0};
    for (size_t back = MIN(count, before + 1); back-- > 0;) {
        float id;
        if (corpus->stride)
            id = ((const float *)(const void *)data->values.bytes)[start + step - back];
        else
            array_read(&data->values, index * data->steps + step - back, 1, &id);
        const char *token = corpus_token_name(data, (size_t)id);
        strings_add(&tokens, "%s", !token ? "?" : string_equal(token, "\n") ? token_label(token).text : token);
    }
    char *text = tokenizer_join(corpus->tokenizer, &tokens);
    strings_free(&tokens);
    return text;
}
