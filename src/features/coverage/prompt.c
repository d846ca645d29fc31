// Choosing metrics and conditions, and moving thresholds.
#include "app/working_set.h"
#include "features/coverage/panels.h"
#include "rnnscope/base/memory.h"

#include <math.h>

static bool act_metric(Workspace *workspace, const Call *call, Error *error) {
    size_t moved;
    MetricId id;
    if (parse_move(call->text, coverage_of(workspace)->metric, METRICS, &moved) ||
        (parse_size(call->text, &moved) && moved < METRICS))
        id = (MetricId)moved;
    else if (!find_metric(call->text, &id, error))
        return false;
    coverage_of(workspace)->metric = id;
    workspace_set_view(workspace, "coverage");
    return true;
}

static void choose_condition(Workspace *workspace, size_t condition) {
    CoverageState *coverage = coverage_of(workspace);
    size_t each = conditions_per_unit(&coverage->criteria, coverage->metric);
    if (metrics[coverage->metric].kind == BY_STEP) {
        workspace_set_step(workspace, MIN(metric_steps(&coverage->criteria, coverage->metric).begin + condition,
                                          workspace_steps(workspace) - 1));
    } else if (metrics[coverage->metric].kind == BY_WORD) {
        coverage->word = condition;
    } else {
        workspace->state.cursor.unit = condition / each;
        coverage->facet = condition % each;
    }
}

static bool next_open(const Tally *tally, size_t *condition) {
    for (size_t ahead = 1; ahead <= tally->total; ahead++) {
        if (!tally->hits[(*condition + ahead) % tally->total]) {
            *condition = (*condition + ahead) % tally->total;
            return true;
        }
    }
    return false;
}

// For the key, which would otherwise do nothing on a metric that is covered.
static void choose_metric_with_gap(CoverageState *coverage) {
    for (size_t ahead = 0; ahead < METRICS; ahead++) {
        MetricId id = (MetricId)((coverage->metric + ahead) % METRICS);
        if (metric_has_gap(coverage, id)) {
            coverage->metric = id;
            return;
        }
    }
}

static bool act_condition(Workspace *workspace, const Call *call, Error *error) {
    const CoverageState *coverage = coverage_of(workspace);
    size_t condition, column;
    if (workspace->handling_key && coverage->ready && string_equal(call->text, "open"))
        choose_metric_with_gap(coverage_of(workspace));
    if (!require_chosen_condition(workspace, &condition, error))
        return false;
    const Tally *tally = &coverage->tallies[coverage->metric];
    size_t each =
        metrics[coverage->metric].kind == BY_UNIT ? conditions_per_unit(&coverage->criteria, coverage->metric) : 1;
    bool vertical = choice_index("up|down", call->text) != NOT_FOUND, down = call->text[0] == 'd';
    if (string_equal(call->text, "open")) {
        if (!next_open(tally, &condition))
            return FAIL(error, "every condition of %s is covered", metrics[coverage->metric].name);
    } else if (vertical) {
        // Through a unit's conditions, then on to the row of the screen above or below.
        size_t row = MAX(coverage->columns, 1) * each, facet = condition % each;
        size_t to = down ? condition + (facet + 1 < each ? 1 : row - facet) : condition - (facet ? 1 : row - each + 1);
        condition = to < tally->total ? to : condition;
    } else if (parse_move(call->text, condition / each, tally->total / each, &column)) {
        condition = column * each + condition % each;
    } else if (!parse_size(call->text, &condition) || condition >= tally->total) {
        return FAIL_USAGE(error, "condition takes +N, -N, up, down, open, or a number from 0 to %zu", tally->total - 1);
    }
    choose_condition(workspace, condition);
    return true;
}

static bool act_witness(Workspace *workspace, UNUSED const Call *call, Error *error) {
    const CoverageState *coverage = coverage_of(workspace);
    MetricId id = coverage->metric;
    size_t condition;
    double margin;
    if (!coverage_require(workspace, error) || !require_chosen_condition(workspace, &condition, error))
        return false;
    size_t nearest = coverage_nearest(coverage, id, condition, &margin);
    if (coverage->criteria.verdicts[id] != VERDICT_GIVEN)
        return FAIL(error, "%s: %s", metrics[id].name, coverage->criteria.reasons[id]);
    if (nearest == NOT_FOUND)
        return FAIL(error, "no input of the suite can be judged there; add some with: suite add A:B");
    SampleRef member = coverage->suite->members[nearest];
    if (!workspace_set_input(workspace, member.source, member.position, error))
        return false;
    workspace_set_step(workspace, condition_step(&coverage->criteria, id, coverage->inputs[nearest], condition));
    if (id == METRIC_SATURATION)
        workspace_set_step(workspace, saturating_step(workspace->trace->run, coverage->rnn, 0,
                                                      coverage->inputs[nearest], &coverage->criteria, condition));
    workspace_set_view(workspace, "step");
    workspace_say(workspace, margin > 0 ? MESSAGE_INFO : MESSAGE_STOP,
                  "%s of %s, %s: input %s %s by %.3g. Esc goes back.", margin > 0 ? "Witness" : "Nearest miss",
                  metrics[id].name, condition_name(&coverage->criteria, id, condition).text,
                  sample_name(workspace->session, member).text, margin > 0 ? "meets it" : "falls short",
                  fabs(margin) < 1e-200 ? 0 : fabs(margin));
    return true;
}

static bool act_threshold(Workspace *workspace, const Call *call, Error *error) {
    const CoverageState *coverage = coverage_of(workspace);
    MetricId id = coverage->metric;
    Settings *settings = &workspace->state.settings;
    bool up = string_equal(call->text, "up"), nudged = up || string_equal(call->text, "down");
    if (call->words.count != 1)
        return fail_operands(error, "threshold");
    if (id == METRIC_KMNC)
        return FAIL(error, "kmnc has no threshold: its sections are tenths");
    if (metrics[id].kind == BY_WORD) {
        const char *name = id == METRIC_TEMPORAL ? "temporal.symbols" : "sequence.symbols";
        return settings_set(settings, name,
                            nudged ? phrase("%g", setting_number(settings, name) + (up ? 1 : -1)).text : call->text,
                            error);
    }
    if (!nudged)
        return settings_set(settings, threshold_setting(id).text, call->text, error);
    if (isnan(coverage->criteria.thresholds[id]) && !coverage_require(workspace, error))
        return false;
    double now = coverage->criteria.thresholds[id],
           by = id == METRIC_CELL ? pow(10, floor(log10(MAX(now, 1e-3) * (up ? 1.001 : 0.999))) - 1) : 0.01;
    if (isnan(now))
        return FAIL(error, "there is no threshold to move yet; type one, as in: threshold 0.5");
    return settings_set(settings, threshold_setting(id).text,
                        phrase("%.6g", (round(now / by) + (up ? 1 : -1)) * by).text, error);
}

static bool act_preset(Workspace *workspace, const Call *call, Error *error) {
    if (!settings_apply_preset(&workspace->state.settings, call->text, error))
        return false;
    workspace_say(workspace, MESSAGE_INFO, "Thresholds and spans are now those of %s.", call->text);
    return true;
}

static bool act_recount(Workspace *workspace, UNUSED const Call *call, UNUSED Error *error) {
    coverage_of(workspace)->stopped = false;
    workspace_set_view(workspace, "coverage");
    return true;
}

static const Command commands[] = {
    {"cover", "", "measure the coverage of a test set", NEEDS_MODEL | NEEDS_DATA | CARRIES_STATE, .run = run_cover,
     .options = cover_options, .outputs = ".npz|.csv|.svg"},

    {"metric", "NAME|+N|-N", "show a coverage metric", NEEDS_MODEL, act_metric, .first_words = metric_names},
    {"condition", "N|+N|-N|up|down|open", "choose one of its conditions, or the next open one", NEEDS_MODEL,
     act_condition},
    {"witness", "", "go to the input that meets it best, or misses it least", NEEDS_MODEL | UNDOABLE, act_witness},
    {"threshold", "X|up|down|auto", "move its threshold; for words, the number of symbols", NEEDS_MODEL | UNDOABLE,
     act_threshold},
    {"recount", "", "go on with the coverage count, after Esc stopped it", NEEDS_MODEL, act_recount},
    {"preset", "testrnn", "take a set of thresholds and spans", UNDOABLE, act_preset},
    {0},
};

static void make_suite(Workspace *workspace) {
    set_working_suite(workspace, suite_of_working_set(workspace));
}

static void refresh(Workspace *workspace) {
    const Session *set = working_suite(&workspace->state)->set;
    if (set && set != working_session(workspace))
        make_suite(workspace);
    coverage_refresh(workspace);
}

static const char *stop(Workspace *workspace) {
    return coverage_stop(workspace) ? "Stopped counting coverage. Enter counts the rest." : NULL;
}

static double suite_term(Workspace *workspace) {
    return (double)working_suite(&workspace->state)->count;
}

static const Term terms[] = {{"suite", suite_term}, {0}};

const Setting setting_rows[] = {
    {"cell.threshold", SETTING_NUMBER, "auto",
     "for |change of pos| + |change of neg|; auto lets the reference cover three quarters", .most = 1e30},
    {"gate.threshold", SETTING_NUMBER, "auto", "for the mean forget gate; auto likewise", .most = 1e30},
    {"stepwise.threshold", SETTING_NUMBER, "0.6", "for change, scaled by the profile", .least = -100, .most = 100},
    {"boundary.threshold", SETTING_NUMBER, "0.8", "for magnitude, scaled by the profile", .least = -100, .most = 100},
    {"neuron.threshold", SETTING_NUMBER, "0", "a unit is on when its last h is above this", .least = -1e30,
     .most = 1e30},
    {"snac.threshold", SETTING_NUMBER, "0.7", "and strongly on above this, with its range as -1 to 1", .least = -1,
     .most = 100},
    {"nbc.threshold", SETTING_NUMBER, "0.7", "and near an end of its range past this, either way", .most = 100},
    {"saturation.threshold", SETTING_NUMBER, "0.1", "a gate is saturated this near to 0 or 1, in steps of 0.005",
     .most = 0.5},
    {"profile.steps", SETTING_RANGE, "auto", "the steps of the profile, stepwise, boundary and temporal; auto is all"},
    {"sequence.steps", SETTING_RANGE, "auto", "the steps that spell a sequence word; auto is each input's last five"},
    {"sequence.symbols", SETTING_WHOLE, "2", "bands for each step of a sequence word", .least = 2, .most = 16},
    {"temporal.segments", SETTING_WHOLE, "5", "the length of a temporal word", .least = 1, .most = 1e6},
    {"temporal.symbols", SETTING_WHOLE, "3", "bands for each segment of a temporal word", .least = 2, .most = 16},
    {"coverage.padding", SETTING_CHOICE, "skip", "whether padding that rnnscope added can meet a condition",
     "skip|count"},
    {"coverage.side", SETTING_CHOICE, "curve", "what a small Coverage view shows under the metrics", "curve|classes"},
    {0},
};

static const Preset presets[] = {
    {"testrnn", "cell.threshold=6 gate.threshold=0.8 stepwise.threshold=0.6 boundary.threshold=0.8 neuron.threshold=0 "
                "snac.threshold=0.7 nbc.threshold=0.7 saturation.threshold=0.1 profile.steps=4:25 sequence.steps=19:24 "
                "sequence.symbols=2 temporal.segments=5 temporal.symbols=3 coverage.padding=count oracle.delta=1"},
    {0},
};

static const Binding keys[] = {{"3", "view coverage"}, {0}};

const Feature coverage_feature = {
    .commands = {commands, suite_commands},
    .views = {&coverage_view},
    .settings = setting_rows,
    .presets = presets,
    .keys = keys,
    .terms = terms,
    .read_term = coverage_term,
    .term_words = coverage_words,
    .state_size = sizeof(CoverageState),
    .make_state = make_suite,
    .after_open = coverage_take_measured,
    .free_state = coverage_free,
    .refresh = refresh,
    .stop = stop,
    .warn_unsaved = warn_of_unsaved_tests,
};
