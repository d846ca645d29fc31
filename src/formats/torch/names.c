// What the names of modules hint at.
#include "formats/torch/torch.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

const char *name_leaf(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

char *name_joined(const char *path, const char *key) {
    return string_format("%s%s%s", path, *path ? "." : "", key);
}

static bool is_listed(const char *word, size_t length, const char *words) {
    for (const char *at = words; *at; at += strspn(at, " ")) {
        size_t listed = strcspn(at, " ");
        if (listed == length && strncasecmp(at, word, length) == 0)
            return true;
        at += listed;
    }
    return false;
}

bool name_has(const char *name, const char *words) {
    for (const unsigned char *at = (const unsigned char *)name; *at;) {
        size_t length = 0;
        while (isalpha(at[length]) && !(length && isupper(at[length]) && islower(at[length - 1])))
            length++;
        if (length && is_listed((const char *)at, length, words))
            return true;
        at += length ? length : 1;
    }
    return false;
}

bool name_is_attention(const char *name) {
    return name_has(name, "att attn atten attention");
}

bool name_is_state(const char *name) {
    return name_has(name, "h c hx cx hidden cell state init initial");
}

int name_compare(const char *a, const char *b) {
    for (;; a++, b++) {
        size_t digits_a = strspn(a, DIGITS), digits_b = strspn(b, DIGITS);
        if (digits_a && digits_b && digits_a != digits_b)
            return digits_a < digits_b ? -1 : 1;
        if (*a != *b || !*a)
            return (unsigned char)*a - (unsigned char)*b;
    }
}

bool names_differ_only_in_digits(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, DIGITS);
        b += strspn(b, DIGITS);
        if (*a != *b || !*a)
            return *a == *b;
    }
}
