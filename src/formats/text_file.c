#include "rnnscope/formats/text_file.h"

#include "formats/compressed.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/input.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <utf8proc.h>

enum { MOST_GROWTH = 3, DOS_END = 0x1a, BYTES_SAMPLED = 512, BYTES_PEEKED = 1 << 24 };
static const char UTF8[] = "UTF-8", WINDOWS[] = "Windows-1252", WAY_OUT[] = "split it, or save numbers as .npy";

static bool is_utf8(const uint8_t *at, const uint8_t *end) {
    utf8proc_int32_t point;
    for (utf8proc_ssize_t length; at < end; at += length)
        if ((length = *at < 0x80 ? 1 : utf8proc_iterate(at, end - at, &point)) < 1)
            return false;
    return true;
}

// `mark` is the size of its byte-order mark. Without one, UTF-16 shows as a zero in every other byte.
static const char *find_encoding(const Blob *blob, size_t size, size_t *mark) {
    *mark = blob_starts(blob, "\xef\xbb\xbf", 3)                                   ? 3
            : blob_starts(blob, "\xff\xfe", 2) || blob_starts(blob, "\xfe\xff", 2) ? 2
                                                                                   : 0;
    if (*mark)
        return *mark == 3 ? UTF8 : blob->bytes[0] == 0xff ? "UTF-16LE" : "UTF-16BE";
    size_t zeros[2] = {0}, sampled = MIN(size, BYTES_SAMPLED);
    for (size_t k = 0; k < sampled; k++)
        zeros[k % 2] += blob->bytes[k] == 0;
    if (zeros[0] + zeros[1] > sampled / 3 && (!zeros[0] || !zeros[1]))
        return zeros[1] ? "UTF-16LE" : "UTF-16BE";
    return is_utf8(blob->bytes, blob->bytes + size) ? UTF8 : WINDOWS;
}

// Returns the end of the text, or NULL. Less than the whole blob may end inside a character.
static char *convert(const Blob *blob, size_t size, const char *encoding, size_t mark, char *out, Error *error) {
    char *in = (char *)blob->bytes + mark;
    size_t left = size - mark, room = MOST_GROWTH * size;
    if (encoding == UTF8 && (!mark || is_utf8(blob->bytes, blob->bytes + size)))
        return (char *)memcpy(out, in, left) + left;
    iconv_t converter = iconv_open(UTF8, encoding);
    if ((intptr_t)converter == -1) {
        FAIL(error, "is %s text, which this system cannot convert; save it as UTF-8", encoding);
        return NULL;
    }
    // Windows leaves five bytes undefined, and reads them as Latin-1 does.
    for (; iconv(converter, &in, &left, &out, &room) == (size_t)-1 && errno == EILSEQ && encoding == WINDOWS; left--)
        out += utf8proc_encode_char((uint8_t)*in++, (uint8_t *)out);
    bool ok = !left || (errno == EINVAL && size < blob->size) ||
              FAIL(error, "is not valid %s at byte %zu; save it again as UTF-8", encoding, size - left);
    iconv_close(converter);
    return ok ? out : NULL;
}

static size_t count_lines(const char *text, char line_end) {
    size_t line = 1;
    for (; (text = strchr(text, line_end)); text++)
        line++;
    return line;
}

static bool check_text(const char *text, size_t length, Error *error) {
    size_t lines = MAX(count_lines(text, '\n'), count_lines(text, '\r'));
    if (strlen(text) < length)
        return FAIL(error,
                    "is not data that rnnscope reads; give a NumPy .npy or .npz file, an IDX file, or text such as "
                    "CSV. If it is text, save it as UTF-8 and take the NUL byte out of line %zu",
                    lines);
    return within_limit(length, MAX_TEXT_BYTES, "bytes of text as UTF-8", "split it", error) &&
           within_limit(lines - 1, MAX_LINES, "lines", WAY_OUT, error);
}

static void unify_line_ends(char *text, char *end) {
    char *out = strchr(text, '\r');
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

static char *decode(const Blob *blob, size_t size, const char *path, Strings *assumptions, Error *error) {
    while (size < blob->size && size > BYTES_SAMPLED && (blob->bytes[size] & 0xC0) == 0x80)
        size--; // a peek ends between characters of UTF-8
    size_t mark;
    const char *encoding = find_encoding(blob, size, &mark);
    char *text = allocate_checked((encoding == UTF8 ? size : MOST_GROWTH * size) + 1, 1, error);
    char *end = text ? convert(blob, size, encoding, mark, text, error) : NULL;
    if (!end || !check_text(text, (size_t)(end - text), error)) {
        free(text);
        return NULL;
    }
    unify_line_ends(text, end);
    if (size < blob->size && (end = strrchr(text, '\n')))
        *end = '\0';
    if (assumptions && !mark && encoding != UTF8)
        strings_add(assumptions, "%s is not UTF-8, and is read as %s", path_name(path), encoding);
    return text;
}

// Binary formats that people keep data in. Text may begin as some of them do, but has no NUL.
static bool check_not_binary(const Blob *blob, Error *error) {
    static const char PICKLE[] =
        "a pickle, which could run code; in Python, load it and save it with numpy.save or to_csv";
    static const char *const formats[][2] = {
        {"PAR1", "a Parquet file; in Python, save it as CSV with pandas.read_parquet(path).to_csv('data.csv')"},
        {"ARROW1", "a Feather file; in Python, save it as CSV with pandas.read_feather(path).to_csv('data.csv')"},
        {"\x89HDF", "an HDF5 file; name a model first, and save data with numpy.save"},
        {"MATLAB ", "a MATLAB file; in Python, read it with scipy.io.loadmat and save it with numpy.save"},
        {"SQLite format", "an SQLite database; export the table as CSV"},
        {"\xd0\xcf\x11\xe0", "a spreadsheet or another Office file; save the sheet as CSV"},
        {"\x80\x02", PICKLE},
        {"\x80\x03", PICKLE},
        {"\x80\x04", PICKLE},
        {"\x80\x05", PICKLE},
    };
    for (size_t k = 0; k < COUNT_OF(formats); k++)
        if (blob_starts(blob, formats[k][0], strlen(formats[k][0])) && memchr(blob->bytes, 0, blob->size))
            return FAIL(error, "is %s", formats[k][1]);
    return true;
}

static char *read_file(const char *path, bool whole, Strings *assumptions, Error *error) {
    Blob *blob = input_open(path, error);
    if (!blob)
        return NULL;
    if (is_gzip(blob)) {
        Blob *plain = whole ? gzip_unpack(blob, MAX_GZIP_TEXT_BYTES, error) : gzip_start(blob, BYTES_PEEKED + 1);
        blob_release(blob);
        blob = plain;
    }
    char *text = blob && check_not_binary(blob, error) &&
                         within_limit(blob->size, MAX_TEXT_BYTES, "bytes of text", WAY_OUT, error)
                     ? decode(blob, whole ? blob->size : MIN(blob->size, BYTES_PEEKED), path, assumptions, error)
                     : NULL;
    if (!text)
        error_prefix(error, "%s", path);
    blob_release(blob);
    return text;
}

char *text_file_read(const char *path, Strings *assumptions, Error *error) {
    return read_file(path, true, assumptions, error);
}

char *text_file_peek(const char *path, Error *error) {
    return read_file(path, false, NULL, error);
}
