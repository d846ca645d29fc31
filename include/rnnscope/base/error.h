// Errors are values that the caller owns. A message is one line that names the file, the place and the way out.
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

// Marks a parameter that a callback has no use for.
#define UNUSED __attribute__((unused))

// The program's exit statuses.
typedef enum { STATUS_DONE, STATUS_FAILED, STATUS_USAGE, STATUS_MISSED } Status;

typedef struct {
    Status status;
    char message[1024];
    bool past_limit; // one in limits.h
} Error;

// Each of these is false, so that a function can end with `return FAIL(error, ...)`.
#define FAIL(error, ...) (error_set(error, STATUS_FAILED, __VA_ARGS__), error_result())
#define FAIL_USAGE(error, ...) (error_set(error, STATUS_USAGE, __VA_ARGS__), error_result())
// Puts "PLACE: " in front of the message that a callee left.
#define FAIL_WITHIN(error, ...) (error_prefix(error, __VA_ARGS__), error_result())

void error_set(Error *error, Status status, const char *format, ...) PRINTF_LIKE(3, 4);
void error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool error_result(void) {
    return false;
}
