// Runs the real program, as a script would.
#pragma once

#include "rnnscope/base/json.h"
#include "rnnscope/formats/array.h"
#include "tests/support/support.h"

// The strings last until the test program ends.
typedef struct {
    int status;
    const char *out, *err;
} Outcome;

// The arguments are split as the prompt splits them, so quotes work and no shell is involved.
Outcome run_program(const char *format, ...) PRINTF_LIKE(1, 2);
// Adds --json and requires status 0. The result lasts until the next call.
const cJSON *run_json(const char *format, ...) PRINTF_LIKE(1, 2);
// Requires that status, and one line of error that holds `part`.
#define REQUIRE_REFUSAL(outcome, status, part) require_refusal(outcome, status, part, __FILE__, __LINE__)
void require_refusal(Outcome outcome, int status, const char *part, const char *file, int line);

// An array of a file as floats, which last until the test program ends.
const float *read_floats(const char *path, const char *name, size_t *count);
const char *read_text(const char *path);
