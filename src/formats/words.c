#include "formats/words.h"

#include <string.h>

bool words_include(const char *words, const char *word) {
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (strncmp(words, word, length) == 0 && !word[length])
            return true;
    }
    return false;
}

const char *words_look_up(const char *const rows[][2], size_t count, const char *word, const char *otherwise) {
    for (size_t k = 0; k < count; k++)
        if (words_include(rows[k][0], word))
            return rows[k][1];
    return otherwise;
}

bool option_is_known(const KnownOptions *rows, size_t count, const char *class, const char *option) {
    bool has_row = false;
    for (size_t k = 0; k < count; k++) {
        if (!words_include(rows[k].classes, class))
            continue;
        if (words_include(rows[k].read, option) || words_include(rows[k].harmless, option))
            return true;
        has_row = true;
    }
    return !has_row;
}
