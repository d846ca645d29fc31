#include "data/parts.h"
#include "rnnscope/base/memory.h"

#include <float.h>
#include <math.h>

// A number, or a fraction such as 1/255.
static bool parse_factor(const char *text, float *value) {
    Strings parts = strings_split(text, '/');
    double above = 0, below = 1;
    bool ok = (parts.count == 1 || (parts.count == 2 && parse_number(parts.items[1], &below) && below != 0)) &&
              parse_number(parts.items[0], &above) && fabs(above / below) <= FLT_MAX;
    if (ok)
        *value = (float)(above / below);
    strings_free(&parts);
    return ok;
}

float *numbers_for_each(const char *text, float fallback, size_t count, const char *option, const char *noun,
                        Error *error) {
    Strings items = strings_split(text ? text : "", ',');
    float *numbers = NEW(float, count);
    bool ok = !text || items.count == 1 || items.count == count ||
              FAIL_USAGE(error, "%s has %s for %s; give one, or one for each", option,
                         counted(items.count, "number").text, counted(count, noun).text);
    for (size_t k = 0; ok && k < count; k++) {
        if (k >= items.count)
            numbers[k] = text ? numbers[0] : fallback;
        else if (!parse_factor(items.items[k], &numbers[k]))
            ok = FAIL_USAGE(error, "%s needs numbers, such as 0.5 or 1/255, not '%s'", option, items.items[k]);
    }
    strings_free(&items);
    if (ok)
        return numbers;
    free(numbers);
    return NULL;
}
