#include "rnnscope/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(Error *error, Status status, const char *format, ...) {
    char message[sizeof error->message]; // an argument may be the old message
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error->status = status;
    error->past_limit = false;
    memcpy(error->message, message, sizeof message);
}

void error_prefix(Error *error, const char *format, ...) {
    char place[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    bool past_limit = error->past_limit;
    error_set(error, error->status, "%s: %s", place, error->message);
    error->past_limit = past_limit;
}
