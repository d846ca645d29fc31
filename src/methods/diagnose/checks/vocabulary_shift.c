#include "methods/diagnose/check.h"

#include "rnnscope/data/corpus.h"

static const int SHIFTS[] = {1, -1, 2, -2, 3, -3};
static const double MOST_UNKNOWN = 0.5;

static void shift_ids(const Subject *subject, const void *how, size_t index, float *x) {
    const Dataset *data = subject->data;
    size_t position = subject->subset.positions[index];
    Range real = corpus_real_steps(data, position);
    float highest = (float)(model_vocabulary(subject->model) - 1), shift = (float)*(const int *)how;
    for (size_t step = real.begin; step < real.end; step++)
        if (x[step] != 0 || corpus_text(data, position))
            x[step] = CLAMP(x[step] + shift, 0, highest);
}

static void lower_text(const Subject *subject, UNUSED const void *how, size_t index, float *x) {
    size_t position = subject->subset.positions[index];
    char *lower = string_folded(corpus_text(subject->data, position));
    if (!corpus_encode(subject->data, lower, x, &(Range){0}))
        dataset_read(subject->data, position, x);
    free(lower);
}

static double unknown_share(const Subset *subset) {
    size_t unknown = 0, all = 0;
    for (size_t index = 0; index < subset->count; index++) {
        Tokens tokens = corpus_tokens(subset->data, subset->positions[index]);
        for (const Token *token = tokens.items; token < tokens.items + tokens.count; token++) {
            unknown += token->status == TOKEN_UNKNOWN || token->status == TOKEN_DROPPED;
            all += token->status != TOKEN_CUT;
        }
        tokens_free(&tokens);
    }
    return (double)unknown / (double)MAX(all, 1);
}

static void try_lower_case(const Subject *subject, CheckResult *result) {
    BestFix best = {0};
    consider_fix(subject, result, &best, try_change(subject, (Trial){lower_text}), "in lower case");
    result->control = "the same texts in lower case";
    if (judge_fix(subject, result, &best)) {
        confirm(result, "The text has capitals, and the vocabulary is in lower case.");
        text_add(&result->text, " Lower case");
        say_gain(subject, result, subject->answers.loss, best.answers.loss);
        text_add(&result->fix, "Use the tokenizer of training, or call text.lower() before looking tokens up.");
    } else if (model_skill(subject) < POOR_SKILL) {
        confirm(result, "The vocabulary does not know most of the text.");
        text_add(&result->text, " The %s is %.3g, and lower case does not help.", score_word(subject),
                 score_of(subject, subject->answers.loss));
        text_add(&result->fix, "Use the vocabulary and the tokenizer of training, with --vocab and --tokens.");
    } else {
        text_add(&result->text, " But the model does well enough, and lower case does not help.");
        return;
    }
    advise(subject, result,
           (Advice){"save tokenizer.to_json() in training, and do not fit another.",
                    "save the token-to-id map beside the weights, and do not build another.",
                    "the file holds no tokenizer, so ship that of training beside it."});
}

static void try_shifts(const Subject *subject, CheckResult *result) {
    BestFix best = {0};
    for (const int *shift = SHIFTS; shift < SHIFTS + COUNT_OF(SHIFTS); shift++)
        consider_fix(subject, result, &best, try_change(subject, (Trial){shift_ids, shift}), "ids %+d", *shift);
    result->control = "the same inputs, with 1, 2 or 3 added to each id or taken from it";
    const char *space = result->text.length ? " " : "";
    if (!judge_fix(subject, result, &best)) {
        text_add(&result->text, "%sIt does not help to move the ids by 1, 2 or 3.", space);
        return;
    }
    int shift = SHIFTS[best.which];
    confirm(result,
            shift > 0 ? "The token ids are lower than in training." : "The token ids are higher than in training.");
    measured(result, "shift", shift);
    text_add(&result->text, "%sAdding %d to every id but the padding", space, shift);
    say_gain(subject, result, subject->answers.loss, best.answers.loss);
    text_add(&result->fix, "Add %d to the ids%s.", shift,
             shift == 3 ? ": Keras's data sets keep 0, 1 and 2 back (index_from=3), and get_word_index() does not"
                        : "");
    advise_on_data(subject, result, "x[x > 0] %c= %d", shift > 0 ? '+' : '-', abs(shift));
}

void check_vocabulary_shift(const Subject *subject, CheckResult *result) {
    bool is_text = corpus_text(subject->data, 0);
    double unknown = is_text ? unknown_share(&subject->subset) : 0;
    if (is_text) {
        measured(result, "unknown", unknown);
        text_add(&result->text, "%.0f%% of the tokens are not in the vocabulary.", 100 * unknown);
    }
    if (stop_without_labels(subject, result, unknown > MOST_UNKNOWN))
        text_add(&result->fix, "Use the vocabulary and the tokenizer of training.");
    else if (unknown > MOST_UNKNOWN)
        try_lower_case(subject, result);
    else if (model_vocabulary(subject->model))
        try_shifts(subject, result);
    else if (!is_text)
        skip(result, "text or token ids");
    text_add(&result->command, "view step");
}
