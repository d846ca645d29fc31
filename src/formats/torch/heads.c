// The other ways in which the same weights might be run, as --head would give them.
#include "formats/torch/torch.h"
#include "rnnscope/base/memory.h"

enum { MOST_HEADS = 60, LEAST_LIKELY = 24 };

// Each choice has a cost: the higher, the rarer. NULL keeps what the plan has.
typedef struct {
    const char *word;
    int cost;
} Choice;

static const Choice inner_choices[] = {{NULL, 0}, {"relu", 0}, {"", 1}, {"tanh", 3}};
static const Choice last_choices[] = {{NULL, 0}, {"", 1}, {"softmax", 4}, {"sigmoid", 4}, {"log_softmax", 5}};
static const int head_costs[HEAD_KINDS] = {[HEAD_FINAL] = 1, [HEAD_MEAN] = 1, [HEAD_MAX] = 2, [HEAD_ALL] = 3};

typedef enum {
    ENCODER_RELU = 1,
    ENCODER_SAME = 2,
    ENCODER_RELU_CELL = 4,
    ENCODER_PACKED = 8,
    ENCODER_VARIANTS = 16
} EncoderOption;

typedef struct {
    unsigned encoder;
    HeadKind head;
    const char *inner, *last;
} HeadVariant;

// Says whether every change that was asked for found a step to change.
static bool add_encoder(const Plan *plan, unsigned encoder, bool spell_out, Strings *words) {
    size_t after = plan_find(plan, MODULE_RECURRENT) + 1;
    unsigned changed = 0;
    if (plan_find(plan, MODULE_EMBEDDING) != NOT_FOUND && plan_find(plan, MODULE_CONV) == NOT_FOUND)
        changed |= ENCODER_PACKED;
    if (plan->packed != ((encoder & ENCODER_PACKED) != 0))
        strings_add(words, "packed");
    for (size_t k = 0; (spell_out || encoder & ~(unsigned)ENCODER_PACKED) && k < after; k++) {
        Module step = plan->steps[k];
        if (encoder & ENCODER_SAME && step.kind == MODULE_CONV && !step.object && step.window.size > 1 &&
            step.window.stride == 1) {
            step.window.pad_same = true;
            changed |= ENCODER_SAME;
        }
        if (encoder & ENCODER_RELU_CELL && step.kind == MODULE_RECURRENT && step.cell == LAYER_RNN && !step.object) {
            step.activation.kind = step.activation.kind == ACTIVATION_RELU ? ACTIVATION_TANH : ACTIVATION_RELU;
            changed |= ENCODER_RELU_CELL;
        }
        spec_add_word(words, &step);
        const Module *next = &plan->steps[k + 1];
        bool ends_layer = step.kind == MODULE_LINEAR || step.kind == MODULE_CONV || (k && module_is_norm(&step));
        if (encoder & ENCODER_RELU && ends_layer && !module_is_norm(next) && next->kind != MODULE_ACTIVATION) {
            strings_add(words, "relu");
            changed |= ENCODER_RELU;
        }
    }
    return !(encoder & ~changed);
}

static void add_tail(const Plan *plan, HeadVariant variant, Strings *words) {
    size_t after = plan_find(plan, MODULE_RECURRENT) + 1, end = plan->count;
    while (variant.last && plan->steps[end - 1].kind == MODULE_ACTIVATION)
        end--;
    size_t last_linear = plan_find(plan, MODULE_LINEAR);
    bool between = false;
    strings_add(words, "%s", variant.head > HEAD_ALL ? plan_head(plan)->word : head_name(variant.head));
    for (size_t k = after; k < end; k++) {
        const Module *step = &plan->steps[k];
        if (between && variant.inner && *variant.inner && step->kind == MODULE_LINEAR)
            strings_add(words, "%s", variant.inner);
        if (step->kind != MODULE_HEAD && !(between && variant.inner && step->kind == MODULE_ACTIVATION))
            spec_add_word(words, step);
        between = step->kind == MODULE_LINEAR ? k != last_linear : between;
    }
    if (variant.last && *variant.last)
        strings_add(words, "%s", variant.last);
}

static bool is_plausible(const Plan *plan, HeadVariant variant) {
    const Module *recurrent = plan_last_rnn(plan);
    size_t linear = plan_find(plan, MODULE_LINEAR);
    bool packed = plan->packed != ((variant.encoder & ENCODER_PACKED) != 0), two_ways = recurrent->directions == 2;
    bool one_output = linear != NOT_FOUND && plan->steps[linear].outputs == 1;
    if (variant.last && string_ends(variant.last, "softmax") && one_output)
        return false;
    HeadKind own = plan_head(plan)->head;
    if (own > HEAD_ALL || variant.head > HEAD_ALL) // such a head stays as it was given
        return variant.head == own && !(variant.encoder & ENCODER_PACKED);
    if (variant.head == HEAD_FINAL || variant.head == HEAD_LAST) // they differ only with two directions
        if (variant.head == HEAD_FINAL ? !two_ways : packed && two_ways)
            return false;
    return (variant.head == HEAD_FLATTEN) == (plan_widening(plan) > 1);
}

static void offer(const Plan *plan, HeadVariant variant, bool spell_out, Strings *heads) {
    Strings words = {0};
    if (heads->count <= MOST_HEADS && add_encoder(plan, variant.encoder, spell_out, &words)) {
        add_tail(plan, variant, &words);
        char *spec = strings_join(&words, ",");
        strings_add_once(heads, "%s", spec);
        free(spec);
    }
    strings_free(&words);
}

static void offer_at_cost(const Plan *plan, HeadVariant variant, int cost, bool spell_out, Strings *heads) {
    for (size_t inner = 0; inner < COUNT_OF(inner_choices); inner++) {
        for (size_t last = 0; last < COUNT_OF(last_choices); last++) {
            variant.inner = inner_choices[inner].word;
            variant.last = last_choices[last].word;
            if (inner_choices[inner].cost + last_choices[last].cost == cost && is_plausible(plan, variant))
                offer(plan, variant, spell_out, heads);
        }
    }
}

Strings torch_other_heads(const Plan *plan, const HeadSpec *spec) {
    Strings heads = {0};
    // The plan's own words go first, so that no other variant repeats them.
    offer(plan, (HeadVariant){.head = plan_head(plan)->head}, spec->encoder_words > 0, &heads);
    for (int cost = 0; cost < LEAST_LIKELY; cost++)
        for (unsigned encoder = 0; encoder < ENCODER_VARIANTS; encoder++)
            for (HeadKind head = 0; head < HEAD_KINDS; head++)
                offer_at_cost(plan, (HeadVariant){encoder, head}, cost - head_costs[head] - __builtin_popcount(encoder),
                              spec->encoder_words > 0, &heads);
    strings_remove(&heads, 0);
    return heads;
}
