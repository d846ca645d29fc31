#include "rnnscope/formats/text_file.h"

#include "formats/packed.h"
#include "formats/table/cells.h"
#include "rnnscope/base/memory.h"

#include <iconv.h>
#include <string.h>
#include <utf8proc.h>

enum { MOST_GROWTH = 3, LONGEST_CHARACTER = 4, DOS_END = 0x1a, FIRST_HIGH = 0x80 };
enum { BYTES_SAMPLED = 512, BYTES_AT_ONCE = 1 << 20, BYTES_PEEKED = 1 << 24 };
static const char UTF8[] = "UTF-8", WINDOWS[] = "Windows-1252", WAY_OUT[] = "split it, or save numbers as .npy";

typedef struct {
    const char *name, *mark;
    size_t mark_size;
} Encoding;

static const Encoding marked[] = {
    {UTF8, "\xef\xbb\xbf", 3},   {"UTF-32LE", "\xff\xfe\0\0", 4}, {"UTF-32BE", "\0\0\xfe\xff", 4},
    {"UTF-16LE", "\xff\xfe", 2}, {"UTF-16BE", "\xfe\xff", 2},
};

typedef struct {
    const Blob *blob;
    size_t size; // less than the blob's for a peek, which may then end inside a character
    size_t counts[UINT8_MAX + 1];
    size_t valid; // the bytes at its start that are UTF-8
    Encoding encoding;
    iconv_t converter;
    char upper[UINT8_MAX + 1 - FIRST_HIGH][LONGEST_CHARACTER]; // Windows-1252's high bytes, as UTF-8
} Source;

// In several tallies, so that a run of one byte does not wait on itself.
static void count_bytes(Source *source) {
    enum { TALLIES = 4 };
    uint32_t tallies[TALLIES][UINT8_MAX + 1] = {{0}};
    const uint8_t *at = source->blob->bytes, *end = at + source->size;
    for (; end - at >= TALLIES; at += TALLIES)
        tallies[0][at[0]]++, tallies[1][at[1]]++, tallies[2][at[2]]++, tallies[3][at[3]]++;
    for (; at < end; at++)
        tallies[0][*at]++;
    for (size_t k = 0; k < (size_t)TALLIES * (UINT8_MAX + 1); k++)
        source->counts[k / TALLIES] += tallies[k % TALLIES][k / TALLIES];
}

// Before the text is copied: a line or a word can take 40 times its bytes in memory.
static bool check_counts(const Source *source, Error *error) {
    size_t separators = 0;
    for (const char *separator = SEPARATORS; *separator; separator++)
        separators = MAX(separators, source->counts[(uint8_t)*separator]);
    return within_limit(MAX(source->counts['\n'], source->counts['\r']), MAX_LINES, "lines", WAY_OUT, error) &&
           within_limit(separators, MAX_TABLE_CELLS, "cells or words", WAY_OUT, error);
}

static size_t utf8_length(const uint8_t *bytes, size_t size) {
    for (size_t at = 0; at < size;) {
        uint64_t eight = FIRST_HIGH;
        if (size - at >= sizeof eight)
            memcpy(&eight, bytes + at, sizeof eight);
        utf8proc_int32_t point;
        utf8proc_ssize_t length = !(eight & 0x8080808080808080) ? (utf8proc_ssize_t)sizeof eight
                                  : bytes[at] < FIRST_HIGH
                                      ? 1
                                      : utf8proc_iterate(bytes + at, (utf8proc_ssize_t)(size - at), &point);
        if (length < 1)
            return at;
        at += (size_t)length;
    }
    return size;
}

static bool reaches_end(const Source *source, size_t offset) {
    return source->size - offset < (source->size < source->blob->size ? LONGEST_CHARACTER : 1);
}

static Encoding find_encoding(const Source *source) {
    for (size_t k = 0; k < COUNT_OF(marked); k++)
        if (blob_starts(source->blob, marked[k].mark, marked[k].mark_size))
            return marked[k];
    size_t zeros[2] = {0}, sampled = MIN(source->size, BYTES_SAMPLED);
    for (size_t k = 0; k < sampled; k++)
        zeros[k % 2] += source->blob->bytes[k] == 0;
    if (zeros[0] + zeros[1] > sampled / 3 && (!zeros[0] || !zeros[1]))
        return (Encoding){zeros[1] ? "UTF-16LE" : "UTF-16BE"};
    return (Encoding){reaches_end(source, source->valid) ? UTF8 : WINDOWS};
}

// A table is several times faster than iconv. Windows leaves five bytes undefined, and reads them as Latin-1 does.
static void list_upper_half(Source *source) {
    for (size_t k = 0; k < COUNT_OF(source->upper); k++) {
        char byte = (char)(FIRST_HIGH + k), *in = &byte, *out = source->upper[k];
        if (iconv(source->converter, &in, &(size_t){1}, &out, &(size_t){MOST_GROWTH}) == (size_t)-1)
            utf8proc_encode_char((uint8_t)byte, (uint8_t *)out);
    }
}

// Converts what it can of a piece, and returns how many bytes that was.
static size_t convert_piece(const Source *source, size_t offset, size_t size, char **out) {
    char *in = (char *)source->blob->bytes + offset, *to = *out;
    if (source->encoding.name == UTF8) {
        size = MIN(size, source->valid - offset);
        to = (char *)memcpy(to, in, size) + size;
    } else if (source->encoding.name == WINDOWS) {
        for (const uint8_t *at = (uint8_t *)in; at < (uint8_t *)in + size; at++) {
            const char *character = *at < FIRST_HIGH ? NULL : source->upper[*at - FIRST_HIGH];
            if (character)
                to = (char *)memcpy(to, character, LONGEST_CHARACTER) + (character[2] ? 3 : 2);
            else
                *to++ = (char)*at;
        }
    } else {
        size_t left = size, room = MOST_GROWTH * size;
        iconv(source->converter, &in, &left, out, &room);
        return size - left;
    }
    *out = to;
    return size;
}

// A piece at a time, so that a large file and its text are never both in memory.
static bool convert(const Source *source, char *text, size_t *length, Error *error) {
    size_t done = source->encoding.mark_size;
    char *out = text;
    if (source->blob->mapped)
        blob_forget(source->blob, source->size);
    for (size_t taken = 1; taken && done < source->size;) {
        done += taken = convert_piece(source, done, MIN(source->size - done, BYTES_AT_ONCE), &out);
        blob_forget(source->blob, done);
        if (!within_limit((size_t)(out - text) + source->size - done, MAX_TEXT_BYTES,
                          "bytes of text on its way to UTF-8", "split it", error))
            return false;
    }
    *length = (size_t)(out - text);
    *out = '\0';
    return reaches_end(source, done) ||
           FAIL(error, "is not valid %s at byte %zu; save it again as UTF-8", source->encoding.name, done);
}

static void unify_line_ends(char *text, size_t length) {
    char *end = text + length, *out = memchr(text, '\r', length);
    for (const char *at = out; at && at < end;) {
        size_t returns = strspn(at, "\r"), plain = strcspn(at + returns, "\r");
        if (at[returns] != '\n')
            out = (char *)memset(out, '\n', returns) + returns;
        out = (char *)memmove(out, at + returns, plain) + plain;
        at += returns + plain;
    }
    end = out ? out : end;
    end[end > text && end[-1] == DOS_END ? -1 : 0] = '\0';
}

static bool refuse_nul(const char *text, Error *error) {
    size_t line = 1;
    for (; (text = strchr(text, '\n')); text++)
        line++;
    return FAIL(error,
                "is not data that rnnscope reads; give a NumPy .npy or .npz file, an IDX file, or text such as CSV. "
                "If it is text, take the NUL byte out of line %zu",
                line);
}

static char *decode(Source *source, Error *error) {
    count_bytes(source);
    if (!check_counts(source, error))
        return NULL;
    source->valid = utf8_length(source->blob->bytes, source->size);
    source->encoding = find_encoding(source);
    const char *name = source->encoding.name;
    if ((name == UTF8 || name == WINDOWS) && source->counts[0]) {
        refuse_nul((const char *)source->blob->bytes, error);
        return NULL;
    }
    if ((intptr_t)(source->converter = iconv_open(UTF8, name)) == -1) {
        FAIL(error, "is %s text, which this system cannot convert; save it as UTF-8", name);
        return NULL;
    }
    if (name == WINDOWS)
        list_upper_half(source);
    size_t length = MIN(source->size * MOST_GROWTH, MAX_TEXT_BYTES + (size_t)MOST_GROWTH * BYTES_AT_ONCE);
    char *text = allocate_checked((name == UTF8 ? source->size : length) + LONGEST_CHARACTER, 1, error);
    bool ok = text && convert(source, text, &length, error) && (strlen(text) == length || refuse_nul(text, error));
    iconv_close(source->converter);
    if (!ok) {
        free(text);
        return NULL;
    }
    unify_line_ends(text, length);
    return text;
}

static char *read_file(const char *path, bool whole, Strings *assumptions, Error *error) {
    Blob *blob = blob_open(path, error);
    if (!blob)
        return NULL;
    if (is_gzip(blob)) {
        Blob *plain = whole ? gzip_unpack(blob, MAX_GZIP_TEXT_BYTES, error) : gzip_start(blob, BYTES_PEEKED + 1);
        blob_release(blob);
        blob = plain;
    }
    Source source = {blob, !blob ? 0 : whole ? blob->size : MIN(blob->size, BYTES_PEEKED)};
    char *text = blob && within_limit(blob->size, MAX_TEXT_BYTES, "bytes of text", WAY_OUT, error)
                     ? decode(&source, error)
                     : NULL;
    if (!text)
        error_prefix(error, "%s", path);
    else if (assumptions && !source.encoding.mark && source.encoding.name != UTF8)
        strings_add(assumptions, "%s is not UTF-8, and is read as %s", path_name(path), source.encoding.name);
    char *last = text && source.size < blob->size ? strrchr(text, '\n') : NULL;
    if (last)
        *last = '\0';
    blob_release(blob);
    return text;
}

char *text_file_read(const char *path, Strings *assumptions, Error *error) {
    return read_file(path, true, assumptions, error);
}

char *text_file_peek(const char *path, Error *error) {
    return read_file(path, false, NULL, error);
}
