// The compiler's own vectors, which become SSE2, NEON or plain arithmetic, with no fused multiply-add.
#include "engine/kernels/kernel.h"

#define TARGET
typedef float Vector __attribute__((vector_size(16)));
typedef int32_t Mask __attribute__((vector_size(16)));
enum { LANES = 4 };

static inline Vector splat(float value) {
    return (Vector){value, value, value, value};
}
static inline Vector multiply_add(Vector a, Vector b, Vector sum) {
    return a * b + sum;
}
static inline Vector choose(Mask mask, Vector yes, Vector no) {
    return (Vector)((mask & (Mask)yes) | (~mask & (Mask)no));
}
static inline Vector at_least(Vector x, Vector low) {
    return choose(x < low, low, x);
}
static inline Vector at_most(Vector x, Vector high) {
    return choose(x > high, high, x);
}

#include "engine/kernels/body.h"

const Kernel *kernel_portable(void) {
    static const Kernel kernel = {"portable",  multiply, multiply_both, activate, product,
                                  add_product, blend,    lstm,          softmax};
    return &kernel;
}
