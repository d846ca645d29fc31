// From a file's bytes to UTF-8 with plain line ends.
#include "formats/packed.h"
#include "formats/table_cells.h"
#include "rnnscope/memory.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <utf8proc.h>

enum { MOST_GROWTH = 3, DOS_END = 0x1a, BYTES_SAMPLED = 512, BYTES_AT_ONCE = 1 << 20 };

typedef struct {
    const char *name, *mark;
    size_t mark_size;
} Encoding;

static const Encoding marked[] = {
    {"UTF-8", "\xef\xbb\xbf", 3}, {"UTF-32LE", "\xff\xfe\0\0", 4}, {"UTF-32BE", "\0\0\xfe\xff", 4},
    {"UTF-16LE", "\xff\xfe", 2},  {"UTF-16BE", "\xfe\xff", 2},
};

static bool is_utf8(const Blob *blob) {
    for (size_t at = 0; at < blob->size;) {
        utf8proc_int32_t point;
        utf8proc_ssize_t length = blob->bytes[at] < 0x80
                                      ? 1
                                      : utf8proc_iterate(blob->bytes + at, (utf8proc_ssize_t)(blob->size - at), &point);
        if (length < 1)
            return false;
        at += (size_t)length;
    }
    return true;
}

static Encoding find_encoding(const Blob *blob) {
    for (size_t k = 0; k < COUNT_OF(marked); k++)
        if (blob_starts(blob, marked[k].mark, marked[k].mark_size))
            return marked[k];
    size_t zeros[2] = {0}, sampled = MIN(blob->size, BYTES_SAMPLED);
    for (size_t k = 0; k < sampled; k++)
        zeros[k % 2] += blob->bytes[k] == 0;
    if (zeros[0] + zeros[1] > sampled / 3 && (!zeros[0] || !zeros[1]))
        return (Encoding){zeros[1] ? "UTF-16LE" : "UTF-16BE"};
    return (Encoding){is_utf8(blob) ? "UTF-8" : "Windows-1252"};
}

static bool convert(const Blob *blob, Encoding encoding, char *text, size_t *length, Error *error) {
    iconv_t converter = iconv_open("UTF-8", encoding.name);
    if ((intptr_t)converter == -1)
        return FAIL(error, "is %s text, which this system cannot convert; save it as UTF-8", encoding.name);
    char *in = (char *)blob->bytes + encoding.mark_size, *out = text;
    size_t left = blob->size - encoding.mark_size, room = *length;
    // A piece at a time, so that a large file and its text are never both in memory.
    if (blob->mapped)
        blob_forget(blob, blob->size);
    int fault = 0;
    while (left && !fault) {
        size_t rest = left - MIN(left, BYTES_AT_ONCE), piece = left - rest;
        fault = iconv(converter, &in, &piece, &out, &room) == (size_t)-1 ? errno : 0;
        if (fault == EILSEQ && *encoding.name == 'W' && room >= MOST_GROWTH) {
            // Windows leaves five bytes undefined, and reads them as Latin-1 does.
            size_t added = (size_t)utf8proc_encode_char((uint8_t)*in++, (uint8_t *)out);
            out += added;
            room -= added;
            piece--;
            fault = 0;
        } else if (fault == EINVAL && rest) {
            fault = 0; // the piece ended inside a character
        }
        if ((rest + piece) / BYTES_AT_ONCE != left / BYTES_AT_ONCE)
            blob_forget(blob, blob->size - rest - piece);
        left = rest + piece;
    }
    iconv_close(converter);
    *length = (size_t)(out - text);
    if (fault == E2BIG)
        return within_limit(SIZE_MAX, MAX_TEXT_BYTES, "bytes of text as UTF-8", "split it", error);
    return !left ||
           FAIL(error, "is not valid %s at byte %zu; save it again as UTF-8", encoding.name, blob->size - left);
}

static void unify_line_ends(char *text) {
    char *out = text;
    for (const char *at = text; *at; at++) {
        size_t returns = *at == '\r' ? strspn(at, "\r") : 0;
        if (returns && at[returns] != '\n') {
            out = (char *)memset(out, '\n', returns) + returns;
            at += returns - 1;
        } else {
            at += returns;
            *out++ = *at;
        }
    }
    out[out > text && out[-1] == DOS_END ? -1 : 0] = '\0';
}

static char *decode(const Blob *blob, const char *path, Strings *assumptions, Error *error) {
    static const char NOT_TEXT[] =
        "is not data that rnnscope reads; give a NumPy .npy or .npz file, an IDX file, or text such as CSV";
    Encoding encoding = find_encoding(blob);
    bool narrow = string_equal(encoding.name, "UTF-8") || *encoding.name == 'W';
    if (narrow && memchr(blob->bytes, 0, blob->size)) {
        FAIL(error, NOT_TEXT);
        return NULL;
    }
    size_t length = string_equal(encoding.name, "UTF-8") ? blob->size : MIN(blob->size * MOST_GROWTH, MAX_TEXT_BYTES);
    char *text = allocate_checked(length + 1, 1, error);
    if (!text || !convert(blob, encoding, text, &length, error) || (strlen(text) != length && !FAIL(error, NOT_TEXT))) {
        free(text);
        return NULL;
    }
    if (!encoding.mark && !string_equal(encoding.name, "UTF-8"))
        strings_add(assumptions, "%s is not UTF-8, and is read as %s", path_name(path), encoding.name);
    unify_line_ends(text);
    return text;
}

// Before the text is copied: a line or a cell can take 40 times its bytes in memory.
static bool check_limits(const Blob *blob, Error *error) {
    static const char WAY_OUT[] = "split it, or save numbers as .npy";
    if (!within_limit(blob->size, MAX_TEXT_BYTES, "bytes of text", WAY_OUT, error))
        return false;
    size_t counts[UINT8_MAX + 1] = {0}, separators = 0;
    for (size_t at = 0; blob->size > MAX_LINES && at < blob->size; at++)
        counts[blob->bytes[at]]++;
    for (const char *separator = SEPARATORS; *separator; separator++)
        separators = MAX(separators, counts[(uint8_t)*separator]);
    return within_limit(MAX(counts['\n'], counts['\r']), MAX_LINES, "lines", WAY_OUT, error) &&
           within_limit(separators, MAX_TABLE_CELLS, "cells or words", WAY_OUT, error);
}

bool check_line_lengths(const char *text, size_t limit, Error *error) {
    for (size_t line = 1; *text; line++) {
        size_t length = strcspn(text, "\n");
        if (!within_limit(length, limit, "bytes", "split it into several", error))
            return FAIL_WITHIN(error, "line %zu", line);
        text += length + (text[length] == '\n');
    }
    return true;
}

char *decode_text_file(const char *path, Strings *assumptions, Error *error) {
    Blob *file = blob_open(path, error);
    if (!file)
        return NULL;
    Blob *plain = is_gzip(file) ? gzip_unpack(file, MAX_TEXT_BYTES, error) : blob_retain(file);
    char *text = plain && check_limits(plain, error) ? decode(plain, path, assumptions, error) : NULL;
    blob_release(plain);
    blob_release(file);
    if (!text)
        error_prefix(error, "%s", path);
    return text;
}
