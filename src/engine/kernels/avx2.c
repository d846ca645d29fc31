#include "engine/kernels/kernel.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,fma")))
typedef __m256 Vector;
enum { LANES = 8 };

static inline TARGET Vector splat(float value) {
    return _mm256_set1_ps(value);
}
static inline TARGET Vector multiply_add(Vector a, Vector b, Vector sum) {
    return _mm256_fmadd_ps(a, b, sum);
}
// These instructions give their second operand when either is NaN.
static inline TARGET Vector at_least(Vector x, Vector low) {
    return _mm256_max_ps(low, x);
}
static inline TARGET Vector at_most(Vector x, Vector high) {
    return _mm256_min_ps(high, x);
}

#include "engine/kernels/body.h"

const Kernel *kernel_avx2(void) {
    static const Kernel kernel = {"avx2",      multiply, multiply_both, activate, product,
                                  add_product, blend,    lstm,          softmax};
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? &kernel : NULL;
}
#else
const Kernel *kernel_avx2(void) {
    return NULL;
}
#endif
