// The working suite.
#include "app/working_set.h"
#include "features/coverage/state.h"
#include "rnnscope/base/memory.h"

// Positions in DATA, from indices as the user gives them.
static bool parse_positions(const Workspace *workspace, const char *word, Range *positions, Error *error) {
    const Dataset *data = workspace->session->data;
    Range indices;
    if (!data)
        return FAIL(error, "there is no data to take inputs from; give some with: open MODEL DATA");
    size_t end = data->first + data->count;
    if (!parse_range(word, &indices) || indices.begin >= end || (indices.begin < data->first && word[0] != ':') ||
        (indices.end > end && indices.end != SIZE_MAX))
        return FAIL_USAGE(error, "'%s' is not an input or a range A:B within %zu:%zu", word, data->first, end);
    *positions =
        (Range){MAX(indices.begin, data->first) - data->first, MAX(MIN(indices.end, end), data->first) - data->first};
    return true;
}

bool suite_is_filtered(const Workspace *workspace) {
    return working_filter(workspace) && working_suite(&workspace->state)->set == working_session(workspace);
}

Suite *suite_of_working_set(const Workspace *workspace) {
    Suite *suite = suite_new();
    suite->set = session_retain(working_session(workspace));
    for (size_t k = 0; suite->set->data && k < suite->set->data->count; k++)
        suite_append(suite, (SampleRef){workspace->session->data, whole_position(suite->set->data, k)});
    return suite;
}

static bool is_within(SampleRef member, const Dataset *source, Range positions) {
    return member.source == source && member.position >= positions.begin && member.position < positions.end;
}

static Suite *with_added(const Suite *old, Dataset *source, Range positions) {
    Suite *suite = suite_new();
    bool *present = NEW(bool, positions.end);
    for (size_t k = 0; k < old->count; k++) {
        suite_append(suite, old->members[k]);
        if (is_within(old->members[k], source, positions))
            present[old->members[k].position] = true;
    }
    for (size_t position = positions.begin; position < positions.end; position++)
        if (!present[position])
            suite_append(suite, (SampleRef){source, position});
    free(present);
    return suite;
}

static Suite *with_dropped(const Suite *old, const Dataset *source, Range positions) {
    Suite *suite = suite_new();
    for (size_t k = 0; k < old->count; k++)
        if (!is_within(old->members[k], source, positions))
            suite_append(suite, old->members[k]);
    return suite;
}

static Suite *minimised(const CoverageState *coverage) {
    bool wanted[METRICS];
    Error unused;
    parse_metrics(NULL, wanted, &unused);
    Suite *suite = suite_new();
    size_t *chosen = NEW(size_t, coverage->suite->count),
           count = minimal_suite(&coverage->criteria, wanted, coverage->inputs, coverage->suite->count, chosen);
    for (size_t k = 0; k < count; k++)
        suite_append(suite, coverage->suite->members[chosen[k]]);
    free(chosen);
    return suite;
}

static Suite *changed_suite(Workspace *workspace, const char *verb, const char *operand, Error *error) {
    const State *state = &workspace->state;
    const Suite *old = working_suite(state);
    SampleRef member = {state->source, state->position};
    Range positions = {member.position, member.position + 1};
    bool all = string_equal(verb, "all");
    if ((operand || all) && !parse_positions(workspace, all ? ":" : operand, &positions, error))
        return NULL;
    if (all)
        return suite_of_working_set(workspace);
    member.source = operand ? workspace->session->data : member.source;
    if (string_equal(verb, "clear"))
        return suite_new();
    if (string_equal(verb, "minimise"))
        return minimised(coverage_of(workspace));
    if (string_equal(verb, "drop")) {
        if (!operand && old->count && suite_find(old, member) == NOT_FOUND) {
            member = old->members[old->count - 1];
            positions = (Range){member.position, member.position + 1};
        }
        return with_dropped(old, member.source, positions);
    }
    Summary unused;
    if (!operand && !coverage_current(coverage_of(workspace), &unused)) {
        FAIL(error, "this input has another length than those of the suite; give --length");
        return NULL;
    }
    return with_added(old, member.source, positions);
}

static void say_change(Workspace *workspace, const size_t before[METRICS]) {
    const CoverageState *coverage = coverage_of(workspace);
    Text changes = {0};
    for (MetricId id = 0; coverage->ready && id < METRICS; id++)
        if (coverage->tallies[id].covered != before[id])
            text_add(&changes, "%s%s %+ld", changes.length ? ", " : "", metrics[id].name,
                     (long)coverage->tallies[id].covered - (long)before[id]);
    if (!working_suite(&workspace->state)->count)
        workspace_say(workspace, MESSAGE_INFO, "The suite is empty. suite add puts this input in it.");
    else
        workspace_say(workspace, MESSAGE_INFO, "%s: %s", counted(working_suite(&workspace->state)->count, "input").text,
                      changes.length ? changes.bytes : "no change in coverage");
    text_free(&changes);
}

// As `input +1` does, but within this command's step to undo.
static bool go_to_next_input(Workspace *workspace, Error *error) {
    return (workspace->session->data ||
            FAIL(error, "there is no data to take inputs from; give some with: open MODEL DATA")) &&
           command_find("input")->act(workspace, &(Call){"+1", {(char *[]){(char[]){"+1"}}, 1}}, error);
}

static void say_what_was_added(Workspace *workspace, bool is_new) {
    Phrase name = sample_name(workspace->session, (SampleRef){workspace->state.source, workspace->state.position});
    if (is_new)
        workspace_say(workspace, MESSAGE_INFO, "Added input %s. %s", name.text, workspace->message);
    else
        workspace_say(workspace, MESSAGE_INFO, "Input %s is in the suite already. C empties it.", name.text);
}

static void list_members(Workspace *workspace) {
    enum { MOST_LISTED = 1000 };
    const CoverageState *coverage = coverage_of(workspace);
    Report report = report_new();
    report_row(&report, "input\tcovers alone\t");
    for (size_t k = 0; k < MIN(coverage->suite->count, MOST_LISTED); k++) {
        SampleRef member = coverage->suite->members[k];
        size_t alone = 0;
        for (MetricId id = 0; id < METRICS; id++)
            alone += tally_gain(&coverage->tallies[id], &coverage->criteria, id, coverage->inputs[k], 1);
        report_row(&report, "%s\t%zu\t%s", sample_name(workspace->session, member).text, alone,
                   session_caption(member.source, member.position).text);
        report_action(&report, "member %zu", k);
    }
    workspace_show(workspace, phrase("the suite: %s", counted(coverage->suite->count, "input").text).text, &report);
}

bool warn_of_unsaved_tests(Workspace *workspace, const char *again, Error *error) {
    const Suite *suite = working_suite(&workspace->state), *saved = coverage_of(workspace)->saved;
    size_t count = 0;
    for (size_t k = 0; suite != saved && k < suite->count; k++) {
        SampleRef member = suite->members[k];
        bool generated = member.source->is_derived && member.source->adversarial;
        count += generated && (!saved || suite_find(saved, member) == NOT_FOUND);
    }
    return !count || FAIL(error, "%s would be lost; suite save FILE.npz keeps them, or %s",
                          counted(count, "generated test").text, again);
}

bool save_working_suite(Workspace *workspace, const char *path, Error *error) {
    const Session *session = workspace->session;
    CoverageState *coverage = coverage_of(workspace);
    if (!check_out(&(Command){"suite save", .outputs = ".npz|.csv"}, &session->setup, path, error) ||
        !write_judged_suite(path, coverage->suite->members, coverage->suite->count, &coverage->criteria, session,
                            &coverage->settings, coverage->rnn, error))
        return false;
    undoable_release(coverage->saved);
    coverage->saved = undoable_retain(coverage->suite);
    workspace_say(workspace, MESSAGE_INFO, "Wrote %s to %s", counted(coverage->suite->count, "input").text, path);
    return true;
}

static bool act_suite(Workspace *workspace, const Call *call, Error *error) {
    const char *verb = call->words.count ? call->words.items[0] : NULL,
               *operand = call->words.count > 1 ? call->words.items[1] : NULL;
    verb = string_equal(verb, "minimize") ? "minimise" : verb;
    if (call->words.count > 2 ||
        (verb && choice_index(operand ? "add|drop|save" : "add|next|drop|clear|all|minimise", verb) == NOT_FOUND))
        return fail_operands(error, "suite");
    if (!coverage_require(workspace, error))
        return false;
    if (!verb) {
        list_members(workspace);
        return true;
    }
    if (string_equal(verb, "save"))
        return save_working_suite(workspace, operand, error);
    bool moves_on = string_equal(verb, "next");
    if (moves_on && !go_to_next_input(workspace, error))
        return false;
    size_t before[METRICS], members = working_suite(&workspace->state)->count;
    for (MetricId id = 0; id < METRICS; id++)
        before[id] = coverage_of(workspace)->tallies[id].covered;
    Suite *suite = changed_suite(workspace, verb, operand, error);
    if (!suite)
        return false;
    set_working_suite(workspace, suite);
    Error ignored; // a typed input is measured next, and the view shows the result
    coverage_require(workspace, &ignored);
    say_change(workspace, before);
    if (moves_on)
        say_what_was_added(workspace, working_suite(&workspace->state)->count > members);
    return true;
}

static void complete_suite(UNUSED const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (!typed->count)
        *choices = strings_split("add|next|drop|clear|all|minimise|save", '|');
}

static bool act_member(Workspace *workspace, const Call *call, Error *error) {
    const Suite *suite = working_suite(&workspace->state);
    size_t place;
    if (!parse_size(call->text, &place) || place >= suite->count)
        return FAIL_USAGE(error, "the suite has %s; give a place in it, from 0", counted(suite->count, "input").text);
    return workspace_set_input(workspace, suite->members[place].source, suite->members[place].position, error);
}

const Command suite_commands[] = {
    {"suite", "[add|drop [A:B]|next|clear|all|minimise|save FILE]",
     "change the inputs that coverage counts; alone, list them", NEEDS_MODEL | UNDOABLE, act_suite, complete_suite},
    {"member", "N", "go to the suite's N-th input", NEEDS_MODEL | UNDOABLE | PICKS_INPUT, act_member},
    {0},
};
