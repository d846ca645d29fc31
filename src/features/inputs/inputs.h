// `inputs`: the table of DATA, what it adds up to, and one set of inputs against another.
#pragma once

#include "app/finding.h"
#include "app/working_set.h"

#include <math.h>

// totals.c: what the rows of a set add up to.

enum { MOST_TALLIED_CLASSES = 1024 };

// Start from {0}.
typedef struct {
    size_t counted; // of the set's inputs, from its first
    Score score;
    Score last_value; // of repeating it, for a forecast of one value
    size_t labelled;  // inputs
    double sums[COLUMNS];
    size_t counts[COLUMNS];
    uint32_t *confusion; // [label][prediction]; NULL unless has_confusion
    size_t commonest;    // the cell of the commonest mistake
    bool commonest_is_tied;
    size_t worst; // the position with the highest loss, or without labels the least confidence
    double worst_value;
} Totals;

// Whether each input has one true class and one answer, among few enough classes.
bool has_confusion(const InputTable *table);
// Adds the rows that have become ready. `set` is the table's data, or a subset of it.
void totals_catch_up(Totals *totals, const InputTable *table, const Dataset *set);
void totals_free(Totals *totals);
static inline double totals_mean(const Totals *totals, InputColumn column) {
    return totals->counts[column] ? totals->sums[column] / (double)totals->counts[column] : NAN;
}
// How the model does on them. The caller frees it.
char *totals_sentence(const Totals *totals, const InputTable *table, bool of_subset);

// contrast.c: what sets one set apart from another.

typedef struct {
    Totals sides[2];
    Findings findings;
} Contrast;

typedef struct {
    const Session *whole;
    const Dataset *set, *other; // `other` is NULL for the rest
    const char *filters[2];     // that chose them, and so set them apart already; the second may be NULL
    size_t rnn;
    uint64_t seed;
} ContrastOptions;

bool contrast_measure(InputTable *table, ContrastOptions options, Workers workers, Contrast *contrast, Error *error);
void contrast_free(Contrast *contrast);
// Three rows with tabs between their cells: the headings, and the score and means of each side.
Strings contrast_rows(const Contrast *contrast, const InputTable *table);

// sets.c: making a working set.

// The table's session with the inputs that `text` keeps, less those of `without`, which may be NULL.
Session *filter_session(Session *whole, InputTable *table, const char *text, const Dataset *without, Workers workers,
                        Error *error);
// "loss", "loss up" or "loss down". Alone, a column puts first what is most worth a look.
bool parse_sort(const InputTable *table, const char *text, InputColumn *column, bool *descending, Error *error);
// Positions within `set`, which the caller frees. Ties keep the order of the file, and what is missing comes last.
uint32_t *sort_inputs(InputTable *table, const Dataset *set, InputColumn column, bool descending, Workers workers,
                      Error *error);

// cli.c

extern const Option inputs_options[];
bool run_inputs(const Request *request, Report *report, Error *error);
// Whether the table is worth showing with this column.
bool column_is_listed(const InputTable *table, InputColumn column);
// The columns from left to right.
InputColumn column_at(const InputTable *table, size_t place);
// `order` is as sort_inputs gives it, or NULL.
void inputs_csv(const InputTable *table, const Dataset *set, const uint32_t *order, Text *csv);
