// What a comparison concludes: first of the change, and then of what the network does with it.
#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/statistics.h"
#include "rnnscope/data/sides.h"

#include <ctype.h>
#include <math.h>

enum { EDITS_NAMED = 3, FEWEST_TRIED = 10 };
// Shares of the other inputs, and the chance at which a lead over the control counts.
static const double MOSTLY = 0.5, PARTLY = 0.1, SIGNIFICANT = 0.01;

static Phrase steps_named(Range steps) {
    return steps.end - steps.begin == 1 ? phrase("at step %zu", steps.begin)
                                        : phrase("in steps %zu to %zu", steps.begin, steps.end - 1);
}

static const char *visible(const char *token) {
    return string_equal(token, " ") ? "space" : token;
}

static void name_edits(const Pair *pair, Text *text) {
    size_t named = 0;
    for (const Column *column = pair->columns; column < pair->columns + pair->count; column++)
        if (column->difference > 0 && (column->a_token || column->b_token))
            text_add(text, "%s%s%s%s", named++ ? ", " : ": ", column->a_token ? visible(column->a_token) : "+",
                     column->a_token && column->b_token ? " → " : "",
                     column->b_token ? visible(column->b_token) : " deleted");
}

static void describe_region(const Pair *pair, Findings *findings) {
    if (!pair->edits) {
        finding_measured(findings_add(findings, "The inputs are the same."), "edits", 0);
        return;
    }
    Text text = {0};
    text_add(&text, "%s%s", counted(pair->edits, pair->in_step ? "value" : "edit").text,
             !pair->in_step     ? ""
             : pair->edits == 1 ? " differs"
                                : " differ");
    if (pair->region.end && pair->region_share == 1)
        text_add(&text, " %s", steps_named(pair->region).text);
    else if (pair->region.end)
        text_add(&text, ", with %.0f%% of the change %s", floor(100 * pair->region_share),
                 steps_named(pair->region).text);
    if (pair->edits <= EDITS_NAMED)
        name_edits(pair, &text);
    Finding *finding = findings_add(findings, "%s.", text.bytes);
    text_free(&text);
    finding_measured(finding, "edits", (double)pair->edits);
    if (pair->in_step)
        finding_measured(finding, "distance", pair->distance);
    if (!pair->region.end)
        return;
    finding_measured(finding, "begin", (double)pair->region.begin);
    finding_measured(finding, "end", (double)pair->region.end);
    finding_measured(finding, "share", pair->region_share);
    finding_shown_by(finding, "goto %zu", pair->region.begin);
}

static void describe_transfer(const Session *session, Transfer transfer, const float *answer, Findings *findings) {
    bool tokens = profiled_data(session)->kind >= DATA_IDS;
    double tried = (double)transfer.tried, share = (double)transfer.changed / tried;
    bool leads = binomial_tail(transfer.changed, transfer.changed + transfer.control, 0.5) < SIGNIFICANT;
    const char *verdict = share < PARTLY    ? leads ? "It hardly transfers" : "It does not transfer"
                          : !leads          ? "It does no better than chance"
                          : share >= MOSTLY ? "It transfers"
                                            : "It transfers in part";
    Phrase effect = session->task.kind == TASK_REGRESS ? phrase("move that way")
                                                       : phrase("turn to %.50s", session_answer(session, answer).text);
    Finding *finding =
        transfer.tried < FEWEST_TRIED
            ? findings_add(findings, "Too few other inputs to tell if it transfers; give %s --reference.",
                           session->reference ? "a larger" : "a")
            : findings_add(findings, "%s: %zu of %zu other inputs %s, against %zu %s.", verdict, transfer.changed,
                           transfer.tried, effect.text, transfer.control, tokens ? "for random edits" : "if shuffled");
    finding_measured(finding, "tried", tried);
    finding_measured(finding, "changed", (double)transfer.changed);
    finding_measured(finding, "control_changed", (double)transfer.control);
    finding_controlled(finding, tokens ? "the same edits with random tokens" : "the change shuffled over the input");
}

// Data that came as ids has its words counted by id.
static Phrase word_named(const Session *session, const WordCount *word) {
    const Dataset *data = profiled_data(session);
    size_t id;
    const char *name = !corpus_text(data, 0) && parse_size(word->token.text, &id) ? corpus_token_name(data, id) : NULL;
    return name ? phrase("%.40s", name) : word->token;
}

static void describe_word(const Session *session, const Precedent *precedent, const WordCount *word,
                          Findings *findings) {
    const Strings *names = &session->task.class_names;
    Text text = {0};
    cJSON *classes = cJSON_CreateObject();
    // Where there are many answers, the class of the last says nothing about a word.
    for (size_t k = 0; session->task.rows == 1 && k < CLASSES_COUNTED && word->by_class[k].inputs; k++) {
        size_t inputs = word->by_class[k].inputs;
        const char *name = names->items[word->by_class[k].class];
        if (inputs == word->inputs)
            text_add(&text, ", %s%s", inputs > 1 ? "all " : "", name);
        else
            text_add(&text, "%s%s %s%s", k ? ", " : ": ", with_commas(inputs).text,
                     isdigit((unsigned char)*name) ? "of class " : "", name);
        cJSON_AddNumberToObject(classes, name, (double)inputs);
    }
    Finding *finding =
        findings_add(findings, "\"%s\" is in %s of %s %s inputs%s.", word_named(session, word).text,
                     word->inputs ? with_commas(word->inputs).text : "none", with_commas(precedent->inputs).text,
                     session->reference ? "reference" : "other", text_string(&text));
    finding_measured(finding, "inputs", (double)precedent->inputs);
    finding_measured(finding, "holding", (double)word->inputs);
    cJSON_AddItemToObject(finding->evidence, "classes", classes);
    text_free(&text);
}

static void describe_range(const Session *session, const Precedent *precedent, Findings *findings) {
    const char *whose = session->reference ? "the reference's" : "the other inputs'";
    size_t feature = precedent->furthest.feature;
    float value = session_own_units(session, feature, precedent->furthest.value),
          low = session_own_units(session, feature, precedent->furthest.low),
          high = session_own_units(session, feature, precedent->furthest.high);
    Finding *finding =
        precedent->outside
            ? findings_add(findings, "%s %s outside %s range: %s is %.4g at step %zu, against %.4g to %.4g.",
                           counted(precedent->outside, "new value").text, precedent->outside == 1 ? "is" : "are", whose,
                           session_feature_name(session, feature).text, value, precedent->furthest.step,
                           fminf(low, high), fmaxf(low, high))
            : findings_add(findings, "No new value is outside %s range.", whose);
    finding_measured(finding, "inputs", (double)precedent->inputs);
    finding_measured(finding, "values", (double)precedent->values);
    finding_measured(finding, "outside", (double)precedent->outside);
}

static void describe_study(const Session *session, const ChangeStudy *study, const float *answer, Findings *findings) {
    const Precedent *precedent = &study->precedent;
    if (study->transfer.measured)
        describe_transfer(session, study->transfer, answer, findings);
    if (precedent->inputs < (session->reference ? 1 : FEWEST_TRIED))
        return;
    for (size_t k = 0; k < precedent->word_count; k++)
        describe_word(session, precedent, &precedent->words[k], findings);
    if (precedent->values)
        describe_range(session, precedent, findings);
}

static void describe_answer(const Workspace *workspace, const Pair *pair, const Trace *other, Findings *findings) {
    const Session *session = workspace->session;
    const CompareState *comparison = comparison_of(workspace);
    Phrase first = session_answer(session, trace_answer(comparison->trace)),
           second = session_answer(session, trace_answer(other)),
           parts = pair->parting == NOT_FOUND ? phrase("The states never part")
                                              : phrase("The states part at step %zu", pair_step(pair, pair->parting));
    const char *answer = session->task.rows > 1 ? "last answer" : "answer";
    size_t disagrees = pair_step(pair, pair->disagrees);
    size_t all, changed = changed_answers(&session->task, comparison->trace, other, &all);
    Finding *finding;
    if (changed != NOT_FOUND && !isnan(pair->lead))
        finding =
            findings_add(findings, "%s, and %s of its %s %s.", parts.text, changed ? with_commas(changed).text : "none",
                         counted(all, "answer").text, changed > 1 ? "change" : "changes");
    else if (pair->changed && session->task.kind == TASK_CLASSIFY)
        finding = findings_add(findings, "%s; it says %s from step %zu on%s.", parts.text, second.text, pair->settles,
                               disagrees != NOT_FOUND && disagrees > pair->settles
                                   ? phrase(", which the %s gives up at step %zu",
                                            shown_partner(workspace) ? "other" : "original", disagrees)
                                         .text
                                   : "");
    else if (pair->changed || isnan(pair->lead))
        finding = findings_add(findings, "%s; it ends at %s, not %s.", parts.text, second.text, first.text);
    else if (string_equal(first.text, second.text))
        finding = findings_add(findings, "%s, and the %s stays %s.", parts.text, answer, first.text);
    else
        finding = findings_add(findings, "%s; the %s moves from %s to %s, less than oracle.delta (%.3g).", parts.text,
                               answer, first.text, second.text, comparison->oracle.delta);
    finding_measured(finding, "parting", pair->parting == NOT_FOUND ? NAN : (double)pair_step(pair, pair->parting));
    finding_measured(finding, "settles", (double)pair->settles);
    finding_shown_by(finding, "goto %zu", pair->settles);
}

// A tagger has an answer at each step.
static void describe_tags(const Task *task, const Trace *a, const Trace *b, Findings *findings) {
    if (!task->answers_each_step || task->kind != TASK_CLASSIFY || a->steps != b->steps ||
        a->real.begin != b->real.begin || a->real.end != b->real.end)
        return;
    size_t size = run_output_size(a->run), differ = 0, first = 0;
    if (size != a->steps * task->width)
        return;
    float *ours = NEW(float, 2 * size), *theirs = ours + size;
    run_output(a->run, 0, ours);
    run_output(b->run, 0, theirs);
    for (size_t step = a->real.end; step-- > a->real.begin;) {
        if (task_class(task, ours + step * task->width) != task_class(task, theirs + step * task->width)) {
            differ++;
            first = step;
        }
    }
    if (differ) {
        Finding *finding = findings_add(findings, "The answer differs at %zu of %s, first at step %zu: %s, not %s.",
                                        differ, counted(a->real.end - a->real.begin, "step").text, first,
                                        task->class_names.items[task_class(task, theirs + first * task->width)],
                                        task->class_names.items[task_class(task, ours + first * task->width)]);
        finding_measured(finding, "steps", (double)differ);
        finding_measured(finding, "first", (double)first);
        finding_shown_by(finding, "goto %zu", first);
    }
    free(ours);
}

Findings comparison_findings(const Workspace *workspace) {
    const CompareState *comparison = comparison_of(workspace);
    const Session *session = workspace->session;
    // Pokes on one input are the difference itself; on a pair they are experiments, and the findings stand.
    const Pair *pair = comparison->unpoked_pair.edits ? &comparison->unpoked_pair : &comparison->pair;
    const Trace *other = pair->edits ? workspace_unpoked(workspace) : comparison_other(workspace);
    Findings findings = {0};
    const SideInput *side =
        sides_differing(session->data ? session->data->sides : NULL, comparison->trace->state, other->state);
    if (side)
        findings_add(&findings,
                     pair->edits ? "They differ in %s too, so the edits need not be the cause."
                                 : "They differ in %s, and not in the main input.",
                     shown(side->name).text);
    if (comparison->mutant_trace)
        findings_add(&findings, "The same input, read by %s: %s.", comparison->mutant_name,
                     mutant_describe(session->model, &comparison->mutant).text);
    else if (pair->edits || !side)
        describe_region(pair, &findings);
    describe_tags(&session->task, comparison->trace, other, &findings);
    if (!side)
        describe_study(session, &comparison->study, trace_answer(other), &findings);
    describe_answer(workspace, pair, other, &findings);
    describe_mechanism(session, pair, comparison_patches(comparison), &findings);
    return findings;
}
