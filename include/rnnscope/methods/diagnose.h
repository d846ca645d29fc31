// Says what is wrong with a model. Each check takes a measurement, and names a fault only if its control agrees: most
// often, the fix is tried and the score rises.
#pragma once

#include "rnnscope/base/json.h"
#include "rnnscope/base/work.h"
#include "rnnscope/data/task.h"
#include "rnnscope/engine/engine.h"

typedef struct {
    const Engine *engine;
    const Task *task;
    const Dataset *data, *reference; // either may be NULL
    const Strings *feature_names;    // none, or one for each feature
    size_t rnn;                      // the layer under study
    uint64_t seed;
    // Opens the whole of the data again with --group COLUMN, for the caller to release. NULL if that fails.
    Dataset *(*open_grouped)(const void *context, const char *column);
    const void *context;
} DiagnoseOptions;

typedef enum { LEVEL_PROBLEM, LEVEL_NOTE, LEVEL_PASSED, LEVEL_SKIPPED } Level;

typedef enum { BAR_NOW, BAR_TRIED, BAR_HELPS, BAR_BASELINE } BarKind;

typedef struct {
    char *label;
    double value;
    BarKind kind;
} Bar;

enum { CURVE_POINTS = 65, MOST_CURVES = 2 };

// What a check measured, to draw. A part without a title is absent.
typedef struct {
    const char *bars_title;
    Bar *bars;
    size_t bar_count;

    const char *curves_title, *curve_names[MOST_CURVES];
    float curves[MOST_CURVES][CURVE_POINTS];
    size_t points;
    bool logarithmic;
    Phrase from, to; // the ends of the horizontal axis
} Chart;

typedef struct {
    const char *check, *topic, *question; // its name, a few words for it once it has passed, and what it asks
    Level level;
    const char *needs; // what it lacked, or NULL. A note has it too if its control could not be run
    const char *fault; // what is wrong, in a short sentence; NULL unless the control agreed
    Text text;         // what was measured
    cJSON *evidence;   // the same as figures
    const char *control;
    Text fix, options; // in words; and as options of ours, where some apply it
    Text command;      // for the explorer's prompt
    double fixed_loss; // INFINITY unless a fix helped
    Chart chart;
} CheckResult;

typedef struct {
    CheckResult *results; // one for each check: the problem, notes, those passed, those skipped
    size_t count;
    size_t inputs; // that were sampled
    // Accuracy or RMSE, that of the best constant answer, and 1 − the ratio of their losses. NaN without labels.
    double score, constant_score, skill;
    Text verdict;
} Diagnosis;

// Below this skill, finding nothing is no reassurance.
static const double MIDDLING_SKILL = 0.5;

// After a cancellation, the checks that did not end are skipped.
bool diagnose(const DiagnoseOptions *options, Workers workers, Diagnosis *diagnosis, Error *error);
size_t diagnosis_count(const Diagnosis *diagnosis, Level level);
void diagnosis_free(Diagnosis *diagnosis);
