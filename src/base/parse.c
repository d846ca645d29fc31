#include "rnnscope/base/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool parse_size(const char *string, size_t *value) {
    if (!*string || string[strspn(string, "0123456789")])
        return false;
    errno = 0;
    unsigned long long number = strtoull(string, NULL, 10);
    *value = (size_t)number;
    return errno == 0 && number < SIZE_MAX;
}

bool parse_number(const char *string, double *value) {
    if (!*string || string[strspn(string, "0123456789+-.eE")])
        return false;
    char *end;
    *value = strtod(string, &end);
    return !*end && isfinite(*value);
}

bool parse_range(const char *string, Range *range) {
    Strings ends = strings_split(string, ':');
    *range = WHOLE_RANGE;
    bool ok = false;
    if (ends.count == 1) {
        ok = parse_size(ends.items[0], &range->begin);
        range->end = range->begin + 1;
    } else if (ends.count == 2) {
        ok = (!*ends.items[0] || parse_size(ends.items[0], &range->begin)) &&
             (!*ends.items[1] || parse_size(ends.items[1], &range->end));
    }
    strings_free(&ends);
    return ok && range->begin < range->end;
}
