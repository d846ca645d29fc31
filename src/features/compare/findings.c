// A comparison in words, and as a report.
#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"

#include <math.h>

enum { EDITS_NAMED = 3, UNITS_NAMED = 4, EDITS_LISTED = 10000 };

static void describe_inputs(const Pair *pair, bool backwards, Strings *sentences) {
    Text text = {0};
    if (!pair->edits) {
        text_add(&text, "The inputs are the same.");
    } else if (pair->in_step) {
        text_add(&text, "%s differ%s, by %.3g in all, from step %zu %s.", counted(pair->edits, "value").text,
                 pair->edits == 1 ? "s" : "", pair->distance, pair_step(pair, pair->differs),
                 backwards ? "back" : "on");
    } else {
        text_add(&text, "%s, from step %zu", counted(pair->edits, "edit").text, pair_step(pair, pair->differs));
        size_t named = 0;
        for (const Column *column = pair->columns; pair->edits <= EDITS_NAMED && column < pair->columns + pair->count;
             column++)
            if (column->difference > 0 && (column->a_token || column->b_token))
                text_add(&text, "%s%s%s%s", named++ ? ", " : ": ", column->a_token ? column->a_token : "+",
                         column->a_token && column->b_token ? " → " : "",
                         column->b_token ? column->b_token : " deleted");
        text_add(&text, ".");
    }
    strings_add(sentences, "%s", text.bytes);
    text_free(&text);
}

static void describe_parting(const Workspace *workspace, const Pair *pair, const Trace *other, Strings *sentences) {
    const Session *session = workspace->session;
    Phrase first = session_answer(session, trace_answer(comparison_of(workspace)->trace)),
           second = session_answer(session, trace_answer(other));
    Phrase parts = pair->parting == NOT_FOUND ? phrase("The states never part")
                                              : phrase("The states part at step %zu", pair_step(pair, pair->parting));
    if (pair->disagrees != NOT_FOUND && session->task.kind == TASK_REGRESS)
        strings_add(sentences, "%s, and the read-outs from step %zu; it ends at %s, not %s.", parts.text,
                    pair_step(pair, pair->disagrees), second.text, first.text);
    else if (pair->disagrees != NOT_FOUND)
        strings_add(sentences, "%s, and from step %zu it says %s, not %s.", parts.text,
                    pair_step(pair, pair->disagrees), second.text, first.text);
    else if (string_equal(first.text, second.text))
        strings_add(sentences, "%s, and the answer stays %s.", parts.text, first.text);
    else
        strings_add(sentences, "%s; the answer moves from %s to %s, less than oracle.delta (%.3g).", parts.text,
                    first.text, second.text, comparison_of(workspace)->oracle.delta);
}

static void describe_steps(const Patches *patches, bool backwards, Strings *sentences) {
    size_t first = NOT_FOUND, half = NOT_FOUND, best = NOT_FOUND;
    for (size_t k = patches->steps; k-- > 0;) {
        size_t step = backwards ? patches->steps - 1 - k : k;
        first = patches->by_step[step].restores ? step : first;
        half = patches->by_step[step].share >= 0.5F ? step : half;
        best = isfinite(patches->by_step[step].share) &&
                       (best == NOT_FOUND || patches->by_step[step].share > patches->by_step[best].share)
                   ? step
                   : best;
    }
    // An attack stops just past the boundary, where nearly any nudge tips the answer back.
    if (first != NOT_FOUND && patches->by_step[first].share < NARROW_WIN)
        strings_add(sentences, "A narrow win: patching step %zu undoes %s and tips it back%s.", first,
                    patches->by_step[first].share < 0.01F ? "under 1%"
                                                          : phrase("%.0f%%", 100 * patches->by_step[first].share).text,
                    half == NOT_FOUND ? "; none undoes half" : phrase("; step %zu undoes half", half).text);
    else if (first != NOT_FOUND)
        strings_add(sentences, "Patching the state at step %zu brings the answer back%s.", first,
                    first == (backwards ? patches->steps - 1 : 0) ? "" : "; no earlier step does");
    else if (best != NOT_FOUND)
        strings_add(sentences, "No one step's state brings the answer back; step %zu undoes %.0f%%.", best,
                    100 * patches->by_step[best].share);
}

// The gate that brings the output nearest to the original's, since a patch can overshoot.
static void describe_gates(const Patches *patches, Strings *sentences) {
    size_t best = 1, step = 0;
    for (size_t kind = 2; kind < patches->kinds; kind++)
        best = fabsf(1 - patches->by_kind[kind].share) < fabsf(1 - patches->by_kind[best].share) ? kind : best;
    if (patches->kinds < 2 || !isfinite(patches->by_kind[best].share))
        return;
    const Effect *effects = patches->by_step + best * patches->steps;
    for (size_t k = 0; k < patches->steps; k++)
        step = effects[k].share > effects[step].share || isnan(effects[step].share) ? k : step;
    const SignalInfo *info = signal_info(patches->signals[best]);
    strings_add(sentences, "The %s%s (%s) carries most: patched throughout it undoes %.0f%%, most of all at step %zu.",
                info->title, info->is_gate ? " gate" : "", info->name, 100 * patches->by_kind[best].share, step);
}

static void describe_units(const Patches *patches, Strings *sentences) {
    Text list = {0};
    size_t needed = patches->units_needed, named = MIN(needed ? needed : patches->units, UNITS_NAMED);
    for (size_t k = 0; k < named; k++)
        text_add(&list, "%s%zu", k == 0 ? "" : k + 1 == named ? " and " : ", ", patches->unit_order[k]);
    if (!needed)
        strings_add(sentences, "This layer alone does not bring it back; unit%s %s help most.", named > 1 ? "s" : "",
                    text_string(&list));
    else if (needed > named)
        strings_add(sentences, "Patching %zu of the %zu units is enough, led by %s.", needed, patches->units,
                    text_string(&list));
    else if (needed == 1 && patches->by_unit[patches->unit_order[0]].share < NARROW_WIN)
        strings_add(sentences, "Unit %s is enough, but undoes only %.0f%%.", text_string(&list),
                    100 * patches->by_unit[patches->unit_order[0]].share);
    else
        strings_add(sentences, "Patching unit%s %s alone is enough.", named > 1 ? "s" : "", text_string(&list));
    text_free(&list);
}

Strings comparison_findings(const Workspace *workspace) {
    const CompareState *comparison = comparison_of(workspace);
    // Pokes on one input are the difference itself; on a pair they are experiments, and the findings stand.
    const Pair *pair = comparison->unpoked_pair.edits ? &comparison->unpoked_pair : &comparison->pair;
    bool backwards = rnn_direction(workspace->session->model, pair->rnn)->reads_backwards;
    Strings sentences = {0};
    if (comparison->mutant_trace)
        strings_add(&sentences, "The same input, read by %s: %s.", comparison->mutant_name,
                    mutant_describe(workspace->session->model, &comparison->mutant).text);
    else
        describe_inputs(pair, backwards, &sentences);
    describe_parting(workspace, pair,
                     pair->edits && workspace->unpoked ? workspace->unpoked : comparison_other(workspace), &sentences);
    if (comparison->patches.kinds && pair->disagrees != NOT_FOUND) {
        describe_steps(&comparison->patches, backwards, &sentences);
        describe_gates(&comparison->patches, &sentences);
        describe_units(&comparison->patches, &sentences);
    } else if (comparison->patches.kinds && workspace->session->task.kind == TASK_REGRESS &&
               pair->parting != NOT_FOUND) {
        describe_gates(&comparison->patches, &sentences);
    }
    if (comparison->partial.kinds)
        APPEND(sentences.items, sentences.count, partial_patches_text(&comparison->partial));
    return sentences;
}

static void add_step(cJSON *object, const char *key, size_t step) {
    cJSON_AddNumberToObject(object, key, step == NOT_FOUND ? NAN : (double)step);
}

static void add_token(cJSON *object, const char *key, const char *token) {
    cJSON_AddItemToObject(object, key, token ? cJSON_CreateString(token) : cJSON_CreateNull());
}

static cJSON *edits_json(const Pair *pair, const Trace *a, const Trace *b) {
    cJSON *edits = cJSON_CreateArray();
    for (size_t k = 0, listed = 0; pair->in_step && k < b->steps * b->features && listed < EDITS_LISTED; k++) {
        if (a->x[k] == b->x[k])
            continue;
        cJSON *edit = json_append_object(edits);
        add_step(edit, "step", k / b->features);
        add_step(edit, "feature", k % b->features);
        cJSON_AddItemToObject(edit, "from", json_float(a->x[k]));
        cJSON_AddItemToObject(edit, "to", json_float(b->x[k]));
        listed++;
    }
    for (const Column *column = pair->columns; !pair->in_step && column < pair->columns + pair->count; column++) {
        if (column->difference == 0)
            continue;
        cJSON *edit = json_append_object(edits);
        bool has_a = column->a_token || column->a != NOT_FOUND, has_b = column->b_token || column->b != NOT_FOUND;
        add_step(edit, "step", column->b_at);
        cJSON_AddStringToObject(edit, "kind", !has_a ? "insert" : !has_b ? "delete" : "replace");
        add_token(edit, "from", column->a_token);
        add_token(edit, "to", column->b_token);
    }
    return edits;
}

static void add_effect(cJSON *list, const char *signal, size_t step, size_t unit, Effect effect) {
    if (isnan(effect.share))
        return;
    cJSON *entry = json_append_object(list);
    cJSON_AddStringToObject(entry, "signal", signal);
    add_step(entry, "step", step);
    add_step(entry, "unit", unit);
    cJSON_AddItemToObject(entry, "share", json_float(effect.share));
    cJSON_AddBoolToObject(entry, "restores", effect.restores);
}

static cJSON *patches_json(const Patches *patches) {
    cJSON *list = cJSON_CreateArray();
    for (size_t k = 0; k < patches->kinds * patches->steps; k++)
        add_effect(list, patch_name(patches->signals[k / patches->steps]), k % patches->steps, NOT_FOUND,
                   patches->by_step[k]);
    for (size_t kind = 0; kind < patches->kinds; kind++)
        add_effect(list, patch_name(patches->signals[kind]), NOT_FOUND, NOT_FOUND, patches->by_kind[kind]);
    for (size_t k = 0; patches->kinds && k < patches->units; k++)
        add_effect(list, "state", NOT_FOUND, patches->unit_order[k], patches->by_unit[patches->unit_order[k]]);
    return list;
}

void comparison_report(const Workspace *workspace, Report *report) {
    const CompareState *comparison = comparison_of(workspace);
    const Pair *pair = &comparison->pair;
    add_step(report->json, "differs", pair_step(pair, pair->differs));
    add_step(report->json, "parting", pair_step(pair, pair->parting));
    add_step(report->json, "disagrees", pair_step(pair, pair->disagrees));
    cJSON *divergence = cJSON_AddArrayToObject(report->json, "divergence");
    for (size_t k = 0; k < pair->count; k++)
        cJSON_AddItemToArray(divergence, json_float(pair->columns[k].divergence));
    cJSON_AddItemToObject(report->json, "patches", patches_json(comparison_patches(comparison)));
    if (comparison->partial.kinds)
        cJSON_AddTrueToObject(report->json, "partial");
    cJSON_AddItemToObject(report->json, "edits", edits_json(pair, comparison->trace, workspace->trace));
    report_string(report, "original", session_answer(workspace->session, trace_answer(comparison->trace)).text);
    report_string(report, "other", session_answer(workspace->session, trace_answer(workspace->trace)).text);
    report_number(report, "edit_count", (double)pair->edits);
    report_end_table(report);
    Strings sentences = comparison_findings(workspace);
    report_sentences(report, &sentences);
    strings_free(&sentences);
}
