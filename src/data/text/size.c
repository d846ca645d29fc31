#include "data/text/size.h"

#include "data/text/vocabulary.h"
#include "rnnscope/base/memory.h"

bool text_size_add(TextSize *size, const char *text, size_t bytes, Error *error) {
    if (!within_limit(bytes, MAX_ONE_TEXT_BYTES, "bytes", "split it into several", error))
        return FAIL_WITHIN(error, "input %zu", size->count);
    size_t tokens = !size->stated && bytes > size->longest ? most_tokens(text, bytes, size->splitting) : 0;
    if (tokens > size->longest) {
        size->longest = tokens;
        size->longest_at = size->count;
    }
    size->count++;
    return true;
}

bool check_padded_size(size_t texts, size_t steps, const Model *model, Error *error) {
    Shape shapes[MAX_LAYERS + 1];
    if (!within_limit(steps, MAX_STEPS, "steps", "give a smaller --length", error))
        return false;
    if (model && !model_shapes(model, steps, shapes, error))
        return FAIL_WITHIN(error, "at length %zu", steps);
    return within_limit(size_product(texts, steps), MAX_DATA_VALUES, "ids once padded",
                        "give a smaller --length, or split the file", error);
}

// Other faults wait for the true length.
bool text_size_check(const TextSize *size, Error *error) {
    if (check_padded_size(size->count, size->stated ? size->stated : MAX(size->longest, 1), size->model, error) ||
        !error->past_limit)
        return true;
    return !size->stated && FAIL_WITHIN(error, "input %zu has %s %s", size->longest_at, with_commas(size->longest).text,
                                        size->splitting == SPLIT_WORDS ? "words and marks" : "characters");
}
