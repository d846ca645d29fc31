// Writing, against the plain reference run afresh for each token.
#include "rnnscope/base/random.h"
#include "rnnscope/engine/reference.h"
#include "rnnscope/methods/decode.h"
#include "tests/support/support.h"

#include <math.h>

enum { IDS = 12, UNITS = 7, LENGTH = 5, WRITTEN = 9 };

typedef enum { HEAD_EACH, HEAD_LAST, HEAD_MEAN, HEAD_BOTH_WAYS, HEADS } Head;

typedef struct {
    LayerKind cell;
    Head head;
    bool one_hot, masks;
    PadOptions padding;
} Design;

static void fill(Tensor *tensor, size_t rows, size_t columns, Random *random) {
    REQUIRE(tensor_allocate(tensor, rows, columns, &(Error){0}));
    for (size_t k = 0; k < rows * columns; k++)
        tensor->values[k] = (float)random_between(random, -1, 1);
}

static Model *model_of(Design design, Random *random) {
    Model *model = model_new("model", "test");
    model->features = design.one_hot ? IDS : 1;
    if (!design.one_hot) {
        Layer *embedding = model_add(model, LAYER_EMBEDDING, "embedding");
        embedding->mask_zero = design.masks;
        fill(&embedding->directions[0].weights[WEIGHT_KERNEL], IDS, IDS, random);
    }
    Layer *layer = model_add(model, design.cell, "rnn");
    size_t directions = layer->direction_count = design.head == HEAD_BOTH_WAYS ? 2 : 1;
    for (size_t d = 0; d < directions; d++) {
        layer->directions[d].reads_backwards = layer->directions[d].writes_backwards = d == 1;
        fill(&layer->directions[d].weights[WEIGHT_KERNEL], IDS, layer_gates(layer) * UNITS, random);
        fill(&layer->directions[d].weights[WEIGHT_RECURRENT], UNITS, layer_gates(layer) * UNITS, random);
    }
    if (design.head != HEAD_EACH)
        model_add(model, LAYER_REDUCE, "reduce")->reduction = design.head == HEAD_MEAN ? REDUCE_MEAN : REDUCE_LAST;
    fill(&model_add(model, LAYER_DENSE, "dense")->directions[0].weights[WEIGHT_KERNEL], directions * UNITS, IDS,
         random);
    Error error;
    REQUIRE_OK(model_finish(model, &error), error);
    return model;
}

static Tokenizer *letters(void) {
    Strings assumptions = {0};
    Error error;
    Tokenizer *tokenizer = tokenizer_open(scratch_text("letters.txt", "<pad>\na\nb\nc\nd\ne\nf\ng\nh\ni\nj\nk\n"),
                                          "char", &assumptions, &error);
    REQUIRE_OK(tokenizer, error);
    strings_free(&assumptions);
    return tokenizer;
}

// The probabilities of what follows the first `count` tokens.
static void expect(const Model *model, Design design, const Passage *passage, size_t count, double *p) {
    size_t steps = design.padding.length ? design.padding.length : count, filled = MIN(steps, count);
    size_t begin = design.padding.pad_after ? 0 : steps - filled, first = count - filled;
    double *x = NEW(double, steps * model->features), total = 0;
    for (size_t step = 0; step < steps; step++) {
        size_t id = step >= begin && step < begin + filled ? passage->tokens[first + step - begin].id : 0;
        x[design.one_hot ? step * IDS + id : step] = design.one_hot ? 1 : (double)id;
    }
    Intervention poke = passage->pokes[0];
    bool poked = poke.step >= first && poke.step < count;
    poke.step += begin - first;
    Reference *reference = reference_run(model, x, steps, poked ? &poke : NULL, &(Error){0});
    REQUIRE(reference);
    const double *logits =
        reference_row(&reference->activations[model->layer_count], design.head == HEAD_EACH ? begin + filled - 1 : 0);
    for (size_t id = 0; id < IDS; id++)
        total += exp(logits[id]);
    for (size_t id = 0; id < IDS; id++)
        p[id] = exp(logits[id]) / total;
    reference_free(reference);
    free(x);
}

static void check_token(const Model *model, Design design, const Passage *passage, size_t token, bool greedy) {
    double p[IDS];
    expect(model, design, passage, token, p);
    const Candidate *list = passage->tokens[token - 1].next;
    REQUIRE_NEAR(passage->tokens[token].probability, p[passage->tokens[token].id], 1e-4);
    for (size_t rank = 0; rank < LIKELIEST; rank++) {
        size_t likelier = 0;
        for (size_t id = 0; id < IDS; id++)
            likelier += p[id] > p[list[rank].id] + 1e-4;
        REQUIRE(likelier <= rank);
        REQUIRE_NEAR(list[rank].probability, p[list[rank].id], 1e-4);
    }
    REQUIRE(!greedy || passage->tokens[token].id == list[0].id);
}

TEST(each_token_follows_from_a_whole_pass_over_those_before) {
    Tokenizer *tokenizer = letters();
    for (uint64_t seed = 0; seed < 200; seed++) {
        Random random = random_stream(seed, 0);
        Design design = {(LayerKind)random_below(&random, 3), (Head)(seed % HEADS)};
        design.one_hot = random_below(&random, 2);
        design.masks = random_below(&random, 2);
        design.padding.length = random_below(&random, 2) * LENGTH;
        design.padding.pad_after = random_below(&random, 2);
        Model *model = model_of(design, &random);
        Engine *engine = engine_new(model, KERNEL_BEST);
        LanguageModel language;
        Passage passage = {0};
        Error error;
        REQUIRE_OK(language_model_init(&language, engine, tokenizer, NULL, design.padding, false, &error), error);
        REQUIRE(language_model_steps_on(&language) == (!design.padding.length && design.head <= HEAD_LAST));
        REQUIRE_OK(passage_add_text(&passage, &language, &"kbadgef"[random_below(&random, 7)], &error), error);
        size_t given = passage.count;
        APPEND(passage.pokes, passage.poke_count, (Intervention){0, SIGNAL_H, random_below(&random, 8), 2, EVERY, 3});
        Decoding decoding = {WRITTEN, seed % 3 ? 1 : 0, seed, NOT_FOUND, .judge_from = given};
        REQUIRE_OK(decode(&language, &decoding, &passage, NULL, &error), error);
        REQUIRE(passage.count == given + WRITTEN);
        for (size_t token = given; token < passage.count; token++)
            check_token(model, design, &passage, token, seed % 3 == 0);
        passage_free(&passage);
        language_model_free(&language);
        engine_free(engine);
        model_release(model);
    }
    tokenizer_release(tokenizer);
}

TEST(carried_state_reads_past_the_length) {
    Random random = random_stream(1, 0);
    Design design = {LAYER_LSTM, HEAD_LAST};
    Model *model = model_of(design, &random);
    Engine *engine = engine_new(model, KERNEL_BEST);
    Tokenizer *tokenizer = letters();
    LanguageModel language;
    Passage passage = {0};
    Error error;
    REQUIRE_OK(language_model_init(&language, engine, tokenizer, NULL, (PadOptions){1}, true, &error) &&
                   passage_add_text(&passage, &language, "badge", &error),
               error);
    APPEND(passage.pokes, passage.poke_count, (Intervention){0, SIGNAL_C, 3, 1, EVERY, -2});
    REQUIRE_OK(decode(&language, &(Decoding){WRITTEN, .stop = NOT_FOUND}, &passage, NULL, &error), error);
    for (size_t token = 1; token < 5 + WRITTEN; token++)
        check_token(model, design, &passage, token, token >= 5);
    passage_free(&passage);
    language_model_free(&language);
    tokenizer_release(tokenizer);
    engine_free(engine);
    model_release(model);
}

RUN_TESTS(CASE(each_token_follows_from_a_whole_pass_over_those_before), CASE(carried_state_reads_past_the_length))
