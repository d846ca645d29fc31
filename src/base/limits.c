#include "rnnscope/base/limits.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/text.h"

bool within_limit(size_t amount, size_t limit, const char *things, const char *way_out, Error *error) {
    return amount <= limit ||
           FAIL_PAST_LIMIT(error, "has more than %s %s, the limit; %s", with_commas(limit).text, things, way_out);
}

size_t unpacked_limit(size_t packed) {
    return CLAMP(size_product(packed, MAX_RATIO), MAX_UNPACKED_FREELY, MAX_UNPACKED_BYTES);
}
