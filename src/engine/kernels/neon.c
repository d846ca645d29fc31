// Every 64-bit ARM processor has these.
#include "engine/kernels/kernel.h"

#if defined(__aarch64__)
#include <arm_neon.h>

#define TARGET
typedef float32x4_t Vector;
enum { LANES = 4 };

static inline Vector splat(float value) {
    return vdupq_n_f32(value);
}
static inline Vector multiply_add(Vector a, Vector b, Vector sum) {
    return vfmaq_f32(sum, a, b);
}
// These instructions give NaN when either operand is.
static inline Vector at_least(Vector x, Vector low) {
    return vmaxq_f32(x, low);
}
static inline Vector at_most(Vector x, Vector high) {
    return vminq_f32(x, high);
}

#include "engine/kernels/body.h"

const Kernel *kernel_neon(void) {
    static const Kernel kernel = {"neon",      multiply, multiply_both, activate, product,
                                  add_product, blend,    lstm,          softmax};
    return &kernel;
}
#else
const Kernel *kernel_neon(void) {
    return NULL;
}
#endif
