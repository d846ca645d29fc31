// Arithmetic on sizes that may depend on those of the inputs, and what it shows of those.
#include "formats/torchscript/script.h"

#include <math.h>

Size size_opaque(Size a, Size b) {
    return (Size){.unknowns = a.unknowns | b.unknowns, .is_opaque = true};
}

static Size simplified(Size size) {
    return size.factor == 0 || !size.unknowns ? size_of(size.offset + size.factor) : size;
}

Size size_add(Size a, Size b) {
    if (a.is_opaque || b.is_opaque || (a.unknowns && b.unknowns && a.unknowns != b.unknowns))
        return size_opaque(a, b);
    return simplified((Size){a.offset + b.offset, a.factor + b.factor, a.unknowns | b.unknowns});
}

static bool are_products(Size a, Size b) {
    return !a.is_opaque && !b.is_opaque && a.offset == 0 && b.offset == 0;
}

Size size_multiply(Size a, Size b) {
    Size varying = a.unknowns ? a : b, other = a.unknowns ? b : a;
    if (!varying.unknowns)
        return size_of(a.offset * b.offset);
    if (!other.unknowns && !varying.is_opaque)
        return simplified((Size){varying.offset * other.offset, varying.factor * other.offset, varying.unknowns});
    if (are_products(a, b) && !(a.unknowns & b.unknowns))
        return (Size){0, a.factor * b.factor, a.unknowns | b.unknowns};
    return size_opaque(a, b);
}

Size size_divide(Size a, Size b) {
    if (!b.unknowns && !a.is_opaque)
        return (Size){a.offset / b.offset, a.unknowns ? a.factor / b.offset : 0, a.unknowns};
    if (are_products(a, b) && !(b.unknowns & ~a.unknowns))
        return simplified((Size){0, a.factor / b.factor, a.unknowns & ~b.unknowns});
    return size_opaque(a, b);
}

Size shape_span(const Value *tensor, size_t begin, size_t end) {
    Size span = size_of(1);
    for (size_t axis = begin; axis < end; axis++)
        span = size_multiply(span, tensor->shape[axis]);
    return span;
}

static size_t last_unknown(Size size) {
    return (size_t)(63 - __builtin_clzll(size.unknowns));
}

size_t size_unknown(Size size) {
    return !size.is_opaque && __builtin_popcountll(size.unknowns) == 1 ? last_unknown(size) : NOT_FOUND;
}

void start_again(Pass *pass) {
    pass->has_learnt = true;
    longjmp(pass->exit, 1);
}

void size_learn(Pass *pass, size_t unknown, size_t size) {
    pass->inputs[unknown / MOST_INPUT_AXES].sizes[unknown % MOST_INPUT_AXES] = MAX(size, 1);
    start_again(pass);
}

void size_match(Pass *pass, Size a, Size b) {
    Size gap = size_add(a, size_multiply(b, size_of(-1)));
    if (!a.unknowns && !b.unknowns && !(fabs(gap.offset) < 1e-9))
        script_stop(pass, "has a size of %g where it needs %g", a.offset, b.offset);
    if (size_unknown(gap) == NOT_FOUND || pass->undecided)
        return;
    double size = -gap.offset / gap.factor;
    if (!(size > 0.5 && size <= MAX_VALUES) || fabs(size - round(size)) > 1e-6)
        script_stop(pass, "fits no size of the input");
    size_learn(pass, size_unknown(gap), (size_t)round(size));
}

double size_force(Pass *pass, Size size) {
    if (!size.unknowns)
        return size.offset;
    size_t unknown = last_unknown(size);
    const Array *example = &pass->inputs[unknown / MOST_INPUT_AXES].example;
    pass->took_trial = !example->rank;
    size_learn(pass, unknown, example->rank ? example->shape[unknown % MOST_INPUT_AXES] : pass->trial_length);
}

void learn_whole(Pass *pass, const Value *tensor) {
    Input *input = __builtin_popcount(tensor->inputs) == 1 ? &pass->inputs[__builtin_ctz(tensor->inputs)] : NULL;
    if (input && !input->is_whole && !tensor->is_whole && !input->example.rank) {
        input->is_whole = true;
        start_again(pass);
    }
}
