// OpenBLAS keeps to the caller's thread. To try another build of it, name its folder in LD_LIBRARY_PATH.
#include "app/paths.h"
#include "rnnscope/base/work.h"
#include "rnnscope/linalg/blas.h"
#include "tests/support/support.h"

enum { SIDE = 160, PRODUCTS = 3000 };

typedef struct {
    _Atomic size_t wrong, most_threads;
} Tally;

// Each entry of the product of a matrix of ones and a matrix of k is SIDE × k.
static void multiply(void *context, size_t item, size_t worker) {
    Tally *tally = context;
    Matrix all;
    if (!matrix_allocate(&all, (size_t)3 * SIDE, SIDE, &(Error){0}))
        abort();
    Matrix sum = matrix_rows(all, 0, SIDE), a = matrix_rows(all, SIDE, SIDE), b = matrix_rows(all, 2UL * SIDE, SIDE);
    for (size_t k = 0; k < (size_t)SIDE * SIDE; k++) {
        a.values[k] = 1;
        b.values[k] = (float)item;
    }
    (item % 2 ? blas_add_a_bt : blas_add_at_b)(sum, a, b);
    for (size_t k = 0; k < (size_t)SIDE * SIDE; k++)
        if (sum.values[k] != (float)(SIDE * item))
            tally->wrong++;
    free(all.values);
    if (worker == 0) {
        Strings threads = {0};
        folder_names("/proc/self/task", "", &threads);
        tally->most_threads = MAX(tally->most_threads, threads.count);
        strings_free(&threads);
    }
}

TEST(two_threads_get_right_products_and_no_others_start) {
    setenv("OMP_NUM_THREADS", "4", 1);
    setenv("OPENBLAS_NUM_THREADS", "4", 1);
    setenv("OMP_PROC_BIND", "true", 1);
    size_t processors = processor_count();
    blas_prepare();
    Error error;
    REQUIRE_OK(blas_load(&error), error);
    assert_int_equal(processor_count(), processors);
    Tally tally = {0};
    parallel_for((Workers){2}, PRODUCTS, multiply, &tally);
    assert_int_equal(tally.wrong, 0);
    assert_int_equal(tally.most_threads, 2);
}

RUN_TESTS(CASE(two_threads_get_right_products_and_no_others_start))
