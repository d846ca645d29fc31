// A walk over one JSON object that builds nothing. cJSON's tree takes 80 bytes and up to a microsecond for each value,
// and a table can have 200,000,000.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// As it is written, with its quotes or brackets.
typedef struct {
    const char *at;
    size_t length;
} JsonSpan;

typedef struct {
    const char *at;
    size_t depth;
    bool invalid; // and `depth` is past MAX_JSON_DEPTH if that is why
} JsonScan;

// The next member of the object at whose '{' the scan began. False past its '}', or once it is invalid. NaN and
// Infinity are valid, since Python writes them.
bool json_next_member(JsonScan *scan, JsonSpan *key, JsonSpan *value);
// A string without its quotes and escapes, nothing for null, NaN or Infinity, a list or an object in its shortest
// form, and any other value as it is written. `room` has as many bytes as the value, and is used only if needed.
JsonSpan json_span_text(JsonSpan value, char *room);
