#include "rnnscope/linalg/blas.h"

#include "rnnscope/base/memory.h"

#ifdef HAVE_OPENBLAS_CBLAS_H
#include <openblas/cblas.h>
#else
#include <cblas.h>
#endif
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#ifndef OPENBLAS_LIBRARY
#define OPENBLAS_LIBRARY "libopenblas.so.0"
#endif

// BLAS counts in int, so longer vectors go in pieces.
enum { LONGEST = 1 << 30 };

// OpenBLAS has no C header for LAPACK. These are Fortran routines: they take the length of each string last, and see
// the lower triangle of a row-major matrix as the upper one.
typedef void Dpotrf(const char *triangle, const blasint *size, double *matrix, const blasint *stride, blasint *status,
                    size_t triangle_length);
typedef void Dsyevr(const char *job, const char *range, const char *triangle, const blasint *size, double *matrix,
                    const blasint *stride, const double *low, const double *high, const blasint *first,
                    const blasint *last, const double *tolerance, blasint *found, double *values, double *vectors,
                    const blasint *vector_stride, blasint *support, double *work, const blasint *work_size,
                    blasint *integers, const blasint *integer_count, blasint *status, size_t job_length,
                    size_t range_length, size_t triangle_length);

static struct {
    __typeof__(cblas_sgemm) *sgemm;
    __typeof__(cblas_sgemv) *sgemv;
    __typeof__(cblas_saxpy) *saxpy;
    __typeof__(cblas_dsdot) *dsdot;
    __typeof__(cblas_dsyrk) *dsyrk;
    __typeof__(cblas_dtrsm) *dtrsm;
    Dpotrf *dpotrf;
    Dsyevr *dsyevr;
    __typeof__(openblas_get_parallel) *get_parallel;
    bool is_serial;
    char failure[512];
} blas;

// The serial build hands out its working memory without a lock, so two calls at once spoil each other's sums.
// Routines on vectors alone use none of it.
static pthread_mutex_t serial_lock = PTHREAD_MUTEX_INITIALIZER;

static void begin_call(void) {
    if (blas.is_serial)
        pthread_mutex_lock(&serial_lock);
}

static void end_call(void) {
    if (blas.is_serial)
        pthread_mutex_unlock(&serial_lock);
}

void blas_prepare(void) {
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    // The OpenMP build asks its runtime instead, which reads these as it loads, for every thread. Told to bind threads,
    // it would tie the one that loads it, and all that this one starts, to a single processor.
    setenv("OMP_NUM_THREADS", "1", 1);
    setenv("OMP_PROC_BIND", "false", 1);
}

// ISO C has no cast from an object pointer to a function pointer.
static bool find(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, (void *)&address, sizeof address);
    return address != NULL;
}
#define FIND(library, name) find(library, "cblas_" #name, (void *)&blas.name)
#define FIND_LAPACK(library, name) find(library, #name "_", (void *)&blas.name)

static void load(void) {
    void *library = dlopen(OPENBLAS_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (library && FIND(library, sgemm) && FIND(library, sgemv) && FIND(library, saxpy) && FIND(library, dsdot) &&
        FIND(library, dsyrk) && FIND(library, dtrsm) && FIND_LAPACK(library, dpotrf) && FIND_LAPACK(library, dsyevr) &&
        find(library, "openblas_get_parallel", (void *)&blas.get_parallel)) {
        blas.is_serial = blas.get_parallel() == OPENBLAS_SEQUENTIAL;
        return;
    }
    const char *reason = dlerror();
    snprintf(blas.failure, sizeof blas.failure, "%s", reason ? reason : "a routine is missing");
}

bool blas_load(Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return !blas.failure[0] ||
           FAIL(error, "this needs OpenBLAS, which did not load (%s); install it (on Debian, libopenblas0)",
                blas.failure);
}

bool matrix_allocate(Matrix *matrix, size_t rows, size_t columns, Error *error) {
    *matrix = (Matrix){allocate_checked(size_product(rows, columns), sizeof(float), error), rows, columns, columns};
    return matrix->values != NULL;
}

Matrix matrix_zeros(size_t rows, size_t columns) {
    return (Matrix){NEW(float, size_product(rows, columns)), rows, columns, columns};
}

Matrix matrix_gather(Matrix matrix, const size_t *rows, size_t count) {
    Matrix copy = {NEW(float, matrix.columns *count), count, matrix.columns, matrix.columns};
    for (size_t k = 0; k < count; k++)
        memcpy(matrix_row(copy, k), matrix_row(matrix, rows[k]), matrix.columns * sizeof(float));
    return copy;
}

void blas_add_a_bt(Matrix sum, Matrix a, Matrix b) {
    begin_call();
    // sgemm would repack the whole of b for the one row.
    if (a.rows == 1)
        blas.sgemv(CblasRowMajor, CblasNoTrans, (blasint)b.rows, (blasint)b.columns, 1, b.values, (blasint)b.stride,
                   a.values, 1, 1, sum.values, 1);
    else
        blas.sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (blasint)a.rows, (blasint)b.rows, (blasint)a.columns, 1,
                   a.values, (blasint)a.stride, b.values, (blasint)b.stride, 1, sum.values, (blasint)sum.stride);
    end_call();
}

void blas_add_at_b(Matrix sum, Matrix a, Matrix b) {
    begin_call();
    blas.sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (blasint)a.columns, (blasint)b.columns, (blasint)a.rows, 1,
               a.values, (blasint)a.stride, b.values, (blasint)b.stride, 1, sum.values, (blasint)sum.stride);
    end_call();
}

void blas_add(float *sum, float scale, const float *x, size_t count) {
    for (size_t done = 0; done < count; done += LONGEST)
        blas.saxpy((blasint)MIN(count - done, LONGEST), scale, x + done, 1, sum + done, 1);
}

double blas_dot(const float *x, const float *y, size_t count) {
    double sum = 0;
    for (size_t done = 0; done < count; done += LONGEST)
        sum += blas.dsdot((blasint)MIN(count - done, LONGEST), x + done, 1, y + done, 1);
    return sum;
}

void blas_add_squares(double *sum, size_t size, const double *rows, size_t count) {
    begin_call();
    blas.dsyrk(CblasRowMajor, CblasLower, CblasTrans, (blasint)size, (blasint)count, 1, rows, (blasint)size, 1, sum,
               (blasint)size);
    end_call();
}

bool blas_cholesky(double *matrix, size_t size) {
    blasint order = (blasint)size, status = 0;
    begin_call();
    blas.dpotrf("U", &order, matrix, &order, &status, 1);
    end_call();
    return status == 0;
}

void blas_solve(const double *factor, size_t size, double *rows, size_t count) {
    begin_call();
    blas.dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, (blasint)count, (blasint)size, 1,
               factor, (blasint)size, rows, (blasint)size);
    end_call();
}

bool blas_eigen(double *matrix, size_t size, size_t count, double *values, double *vectors) {
    // LAPACK asks for at least 26 doubles and 10 integers a row; more doubles let it work in blocks.
    blasint order = (blasint)size, first = (blasint)(size - count + 1), found = 0, status = 0;
    blasint work_size = 70 * order, integer_count = 10 * order;
    double *work = NEW(double, (size_t)work_size), *all_values = NEW(double, size), zero = 0;
    blasint *integers = NEW(blasint, (size_t)integer_count), *support = NEW(blasint, 2 * size);
    begin_call();
    blas.dsyevr("V", "I", "U", &order, matrix, &order, &zero, &zero, &first, &order, &zero, &found, all_values, vectors,
                &order, support, work, &work_size, integers, &integer_count, &status, 1, 1, 1);
    end_call();
    memcpy(values, all_values, count * sizeof(double));
    free(support);
    free(integers);
    free(all_values);
    free(work);
    return status == 0 && (size_t)found == count;
}
