#include "rnnscope/blas.h"

#include "rnnscope/memory.h"

#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

// BLAS counts in int, so longer vectors go in pieces.
enum { LONGEST = 1 << 30 };

static struct {
    __typeof__(cblas_sgemm) *sgemm;
    __typeof__(cblas_sgemv) *sgemv;
    __typeof__(cblas_saxpy) *saxpy;
    __typeof__(cblas_dsdot) *dsdot;
    char failure[512];
} blas;

void blas_prepare(void) {
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
}

// ISO C has no cast from an object pointer to a function pointer.
static bool find(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, (void *)&address, sizeof address);
    return address != NULL;
}
#define FIND(library, name) find(library, "cblas_" #name, (void *)&blas.name)

static void load(void) {
    void *library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
    if (library && FIND(library, sgemm) && FIND(library, sgemv) && FIND(library, saxpy) && FIND(library, dsdot))
        return;
    const char *reason = dlerror();
    snprintf(blas.failure, sizeof blas.failure, "%s", reason ? reason : "a routine is missing");
}

bool blas_load(Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return !blas.failure[0] ||
           FAIL(error, "gradients need OpenBLAS, which did not load (%s); install the package libopenblas0",
                blas.failure);
}

void blas_add_a_bt(Matrix sum, Matrix a, Matrix b) {
    // sgemm would repack the whole of b for the one row.
    if (a.rows == 1)
        blas.sgemv(CblasRowMajor, CblasNoTrans, (blasint)b.rows, (blasint)b.columns, 1, b.values, (blasint)b.stride,
                   a.values, 1, 1, sum.values, 1);
    else
        blas.sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (blasint)a.rows, (blasint)b.rows, (blasint)a.columns, 1,
                   a.values, (blasint)a.stride, b.values, (blasint)b.stride, 1, sum.values, (blasint)sum.stride);
}

void blas_add_at_b(Matrix sum, Matrix a, Matrix b) {
    blas.sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (blasint)a.columns, (blasint)b.columns, (blasint)a.rows, 1,
               a.values, (blasint)a.stride, b.values, (blasint)b.stride, 1, sum.values, (blasint)sum.stride);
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
