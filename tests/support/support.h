// What every test program shares. Paths returned here last until the program ends.
#pragma once

#include "rnnscope/base/error.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define RUN_TESTS(...)                                                                                                 \
    int main(void) {                                                                                                   \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                                               \
        return cmocka_run_group_tests(tests, NULL, NULL);                                                              \
    }
#define CASE cmocka_unit_test

// Unlike cmocka's own failures, the compiler and the analyser know that this does not return.
_Noreturn void test_fail(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);
#define REQUIRE(condition) ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, "%s", #condition))
// For a call that reports into `error`.
#define REQUIRE_OK(call, error) ((call) ? (void)0 : test_fail(__FILE__, __LINE__, "%s: %s", #call, (error).message))
#define REQUIRE_CONTAINS(text, part) require_contains(text, part, __FILE__, __LINE__)
// NaN is near nothing.
#define REQUIRE_NEAR(got, want, tolerance) require_near(got, want, tolerance, __FILE__, __LINE__)
#define REQUIRE_ALL_NEAR(got, want, count, tolerance) require_all_near(got, want, count, tolerance, __FILE__, __LINE__)

void require_contains(const char *text, const char *part, const char *file, int line);
void require_near(double got, double want, double tolerance, const char *file, int line);
void require_all_near(const float *got, const float *want, size_t count, double tolerance, const char *file, int line);

// Takes a string to free when the program ends.
const char *kept(char *string);
// A file of the source tree.
const char *source_path(const char *relative);
// A file under RNNSCOPE_SHARED. Skips the test when it is absent, so call it before allocating anything.
const char *shared_path(const char *relative);
// A name in a folder that is removed when the program ends.
const char *scratch_path(const char *name);
const char *scratch_file(const char *name, const void *bytes, size_t size);
const char *scratch_text(const char *name, const char *text);
