// Picking one token after another.
#include "methods/decode/reader.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/base/random.h"
#include "rnnscope/data/task.h"

static void list_likeliest(const LanguageModel *language, const float *p, size_t width, PassageToken *token) {
    for (size_t output = 0; output < width; output++) {
        size_t rank = token->next_count;
        for (; rank > 0 && p[output] > token->next[rank - 1].probability; rank--)
            if (rank < LIKELIEST)
                token->next[rank] = token->next[rank - 1];
        if (rank < LIKELIEST)
            token->next[rank] = (Candidate){language->ids[output], p[output]};
        token->next_count = MIN(token->next_count + 1, LIKELIEST);
    }
}

// In proportion to p^(1/T), which is the softmax of the logits divided by T.
static size_t draw(const float *p, size_t width, double temperature, Random random) {
    double *totals = NEW(double, width), total = 0, largest = p[index_of_largest(p, width)];
    for (size_t output = 0; output < width; output++)
        totals[output] = total += pow(p[output] / largest, 1 / temperature);
    double mark = random_between(&random, 0, total);
    size_t drawn = 0;
    while (drawn + 1 < width && totals[drawn] <= mark)
        drawn++;
    free(totals);
    return drawn;
}

// Takes in the model's answer after a token, and after the last adds another unless there are `most`.
static void take_answer(const Reader *reader, const Decoding *decoding, Passage *passage, size_t token, size_t most,
                        const float *answer) {
    const LanguageModel *language = reader->language;
    const Model *model = reader->model;
    size_t width = model_output_width(model);
    float *p = NEW(float, width);
    task_probabilities(&(Task){.width = width, .classes = width, .activation = model_output_activation(model)}, answer,
                       p);
    bool finite = all_finite(p, width), last = token + 1 == passage->count;
    passage->tokens[token].next_count = 0;
    if (finite)
        list_likeliest(language, p, width, &passage->tokens[token]);
    if (last && decoding->wrote)
        decoding->wrote(decoding->context, passage, reader->state);
    if (last && passage->count < most && !finite) {
        passage->ending = ENDED_NOT_FINITE;
    } else if (last && passage->count < most) {
        size_t output = decoding->temperature > 0
                            ? draw(p, width, decoding->temperature, random_stream(decoding->seed, token))
                            : index_of_largest(answer, width);
        if (language->ids[output] == decoding->stop)
            passage->ending = ENDED_AT_STOP;
        else
            passage_add(passage, language->ids[output], TOKEN_WRITTEN);
    }
    if (token + 1 < passage->count) {
        size_t output = language_model_output(language, passage->tokens[token + 1].id);
        passage->tokens[token + 1].probability = output == NOT_FOUND ? 0 : p[output];
    }
    free(p);
}

bool decode(const LanguageModel *language, const Decoding *decoding, Passage *passage, Progress *progress,
            Error *error) {
    Reader reader = reader_new(language, passage);
    size_t given = passage->count, most = given + decoding->count;
    bool ok = true;
    passage->ending = ENDED_AT_COUNT;
    passage->page_values = 0;
    progress_begin(progress, "writing", decoding->count);
    for (size_t token = 0; ok && token < passage->count; token++) {
        for (size_t k = 0; passage->page && token % passage->page == 0 && k < model_state_size(reader.model); k++)
            APPEND(passage->page_states, passage->page_values, reader.state[k]);
        if (progress_cancelled(progress)) {
            passage->count = most = token + 1;
            passage->ending = ENDED_CANCELLED;
        }
        const float *answer = NULL;
        bool judged = token >= decoding->judge_from || token + 1 == passage->count;
        ok = reader_read(&reader, token, judged ? &answer : NULL, error);
        if (ok && answer)
            take_answer(&reader, decoding, passage, token, most, answer);
        else if (ok && judged && passage->count < most)
            passage->ending = ENDED_FULL;
        progress_advance(progress, token >= given);
    }
    reader_free(&reader);
    return ok;
}
