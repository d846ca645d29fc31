#include "app/report.h"

#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { MOST_COLUMNS = 32 };

Report report_new(void) {
    return (Report){.json = cJSON_CreateObject()};
}

void report_free(Report *report) {

    cJSON_Delete(report->json);
    strings_free(&report->lines);
    strings_free(&report->actions);
    strings_free(&report->notes);
    strings_free(&report->pending);
    *report = (Report){0};
}

void report_row(Report *report, const char *format, ...) {
    if (report->lines.count && !report->pending.count) {
        strings_add(&report->lines, "%s", "");
        strings_add(&report->actions, "%s", "");
    }
    Text row = {0};
    TEXT_ADD_FORMAT(&row, format);
    strings_add(&report->pending, "%s", text_string(&row));
    strings_add(&report->actions, "%s", "");
    text_free(&row);
}

void report_action(Report *report, const char *format, ...) {
    Text action = {0};
    TEXT_ADD_FORMAT(&action, format);
    string_replace(&report->actions.items[report->actions.count - 1], text_string(&action));
    text_free(&action);
}

static bool looks_numeric(const char *cell) {
    return !cell[strspn(cell, "0123456789.,+-e%")];
}

void report_end_table(Report *report) {
    size_t widths[MOST_COLUMNS] = {0}, count = report->pending.count;
    bool has_words[MOST_COLUMNS] = {0};
    Strings *rows = NEW(Strings, count);
    for (size_t r = 0; r < count; r++) {
        rows[r] = strings_split(report->pending.items[r], '\t');
        // A row of one cell is a heading or a sentence, and takes no part.
        for (size_t c = 0; rows[r].count > 1 && c < MIN(rows[r].count, MOST_COLUMNS); c++) {
            size_t width = string_width(rows[r].items[c]);
            widths[c] = MAX(widths[c], width);
            has_words[c] =
                has_words[c] || ((r > 0 || count == 1 || rows[r].count == 2) && !looks_numeric(rows[r].items[c]));
        }
    }
    for (size_t r = 0; r < count; r++) {
        Text line = {0};
        for (size_t c = 0; c < MIN(rows[r].count, MOST_COLUMNS); c++) {
            int gap = rows[r].count > 1 ? (int)(widths[c] - string_width(rows[r].items[c])) : 0;
            text_add(&line, "%*s", (c ? 2 : 0) + (has_words[c] ? 0 : gap), "");
            text_add_escaped(&line, rows[r].items[c]);
            text_add(&line, "%*s", has_words[c] ? gap : 0, "");
        }
        while (line.length && line.bytes[line.length - 1] == ' ')
            line.bytes[--line.length] = '\0';
        strings_add(&report->lines, "%s", text_string(&line));
        text_free(&line);
        strings_free(&rows[r]);
    }
    free(rows);
    strings_free(&report->pending);
}

void report_number(Report *report, const char *key, double value) {
    cJSON_AddNumberToObject(report->json, key, value);
    report_row(report, value == floor(value) && fabs(value) < 1e15 ? "%s\t%.0f" : "%s\t%.5g", key, value);
}

void report_string(Report *report, const char *key, const char *value) {
    Text safe = {0};
    text_add_escaped(&safe, value);
    cJSON_AddStringToObject(report->json, key, text_string(&safe));
    report_row(report, "%s\t%s", key, text_string(&safe));
    text_free(&safe);
}

Phrase shown(const char *untrusted) {
    Text safe = {0};
    text_add_escaped(&safe, untrusted);
    size_t length = MIN(safe.length, sizeof(Phrase) - sizeof "…");
    while (length < safe.length && (safe.bytes[length] & 0xc0) == 0x80)
        length--;
    Phrase result = phrase("%.*s%s", (int)length, text_string(&safe), length < safe.length ? "…" : "");
    text_free(&safe);
    return result;
}
