// The sentence that Compare leads with: what differs, and what that does to the answer.
#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/sides.h"

void add_effect_on_answer(Text *text, const Session *session, const Trace *before, const Trace *after) {
    Phrase was = session_answer(session, trace_answer(before)), now = session_answer(session, trace_answer(after));
    const char *answer = session->task.rows > 1 ? "last answer" : "answer";
    size_t all = 0, changed = changed_answers(&session->task, before, after, &all);
    if (changed != NOT_FOUND)
        text_add(text, " changes %s of its %s.", changed ? with_commas(changed).text : "none",
                 counted(all, "answer").text);
    else if (string_equal(was.text, now.text))
        text_add(text, " leaves the %s at %s.", answer, was.text);
    else
        text_add(text, " %s the %s from %s to %s.", session->task.kind == TASK_REGRESS ? "moves" : "turns", answer,
                 was.text, now.text);
}

// Or the last column.
static const Column *first_edit(const Pair *pair) {
    const Column *column = pair->columns;
    while (column + 1 < pair->columns + pair->count && !(column->difference > 0))
        column++;
    return column;
}

const char *original_name(const Workspace *workspace) {
    const Partner *partner = shown_partner(workspace);
    return !partner ? "original" : partner->blanked ? "blanked" : "similar";
}

static void name_partner(const Partner *partner, const Pair *pair, Text *lead) {
    const Column *column = first_edit(pair);
    Range steps = pair->region;
    bool one_span = pair->in_step && pair->region_share == 1 && steps.end - steps.begin == partner->blanked;
    if (!partner->blanked)
        text_add(lead, "Of a similar input");
    else if (pair->edits == 1 && column->b_token && !column->a_token)
        text_add(lead, "Without \"%s\"", column->b_token);
    else if (one_span && partner->blanked == 1)
        text_add(lead, "With step %zu blanked", steps.begin);
    else if (one_span)
        text_add(lead, "With steps %zu to %zu blanked", steps.begin, steps.end - 1);
    else
        text_add(lead, "With %s blanked", counted(partner->blanked, "step").text);
}

static void name_change(const Workspace *workspace, Text *lead) {
    const CompareState *comparison = comparison_of(workspace);
    const Pair *pair = &comparison->unpoked_pair;
    const Column *column = first_edit(pair);
    if (comparison->mutant_trace)
        text_add(lead, "Breaking the model this way (a mutant)");
    else if (!pair->edits)
        text_add(lead, "Poking the model");
    else if (pair->edits == 1 && column->a_token && column->b_token)
        text_add(lead, "Changing \"%s\" to \"%s\"", column->a_token, column->b_token);
    else if (pair->edits == 1 && (column->a_token || column->b_token))
        text_add(lead, "%s \"%s\"", column->a_token ? "Deleting" : "Adding",
                 column->a_token ? column->a_token : column->b_token);
    else
        text_add(lead, "%s %s", pair->in_step ? "Changing" : "Making",
                 counted(pair->edits, pair->in_step ? "value" : "edit").text);
    if (pair->edits && workspace->unpoked)
        text_add(lead, ", with the pokes,");
}

// Two inputs of DATA are no change of one another, and where another input differs the edits need not be the cause.
static bool differs_throughout(const Workspace *workspace) {
    const CompareState *comparison = comparison_of(workspace);
    const Dataset *data = workspace->session->data;
    return data &&
           ((comparison->unpoked_pair.edits && comparison->original.source == data && workspace_on_data(workspace)) ||
            sides_differing(data->sides, comparison->trace->state, workspace->trace->state));
}

char *comparison_lead(const Workspace *workspace) {
    const CompareState *comparison = comparison_of(workspace);
    const Partner *partner = shown_partner(workspace);
    const Session *session = workspace->session;
    Phrase before = session_answer(session, trace_answer(comparison->trace)),
           after = session_answer(session, trace_answer(comparison_other(workspace)));
    Text lead = {0};
    bool one_answer = session->task.rows == 1;
    if (!one_answer && (partner || differs_throughout(workspace))) {
        if (partner && partner->blanked)
            text_add(&lead, "Blanking %s", counted(partner->blanked, "step").text);
        else
            text_add(&lead, "Going from %s to this input",
                     partner ? "a similar one"
                             : phrase("input %.50s", sample_name(session, comparison->original).text).text);
        add_effect_on_answer(&lead, session, comparison->trace, comparison_other(workspace));
    } else if (partner) {
        text_add(&lead, "It says %s%s. ", after.text, partner->is_wrong ? ", which is wrong" : "");
        name_partner(partner, &comparison->pair, &lead);
        text_add(&lead, " it says %s.", before.text);
    } else if (differs_throughout(workspace)) {
        text_add(&lead, "It says %s of input %s, and %s of this one%s.", before.text,
                 sample_name(session, comparison->original).text, after.text, workspace->unpoked ? " as poked" : "");
    } else if (!comparison->unpoked_pair.edits && !comparison->mutant_trace && !workspace->unpoked) {
        text_add(&lead, "The two inputs are the same.");
    } else {
        name_change(workspace, &lead);
        add_effect_on_answer(&lead, session, comparison->trace, comparison_other(workspace));
    }
    return text_take(&lead);
}
