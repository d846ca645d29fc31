// What may be said of attention.
#include "features/attention/attention.h"
#include "rnnscope/base/memory.h"

// The counts are of a few score answers, and two leads are tested.
static const double STANDARD_ERRORS = 2.6;

const char *verdict_name(AttentionVerdict verdict) {
    return (const char *const[]){
        "not finite", "even", "on padding", "agrees", "misleads", "holds", "unconfirmed"}[verdict];
}

static void add_verdict(const AttentionResult *result, const AttentionCheck *check, Text *text) {
    Phrase attended = step_called(&result->steps, check->attended),
           attributed = step_called(&result->steps, check->attributed);
    double share = 100 * check->weights[check->attended];
    switch (check->verdict) {
    case ATTENTION_NOT_FINITE:
        text_add(text, "attention or the gradient is not finite; diagnose looks for the cause.");
        break;
    case ATTENTION_EVEN:
        text_add(text, "attention points at nothing: no step gets over %.2g%% of it.", share);
        break;
    case ATTENTION_ON_PADDING:
        text_add(text, "attention looks most at padding (step %zu), which is not masked.", check->attended);
        break;
    case ATTENTION_AGREES:
        text_add(text, "attention looks most at %s, and it does matter.", attended.text);
        break;
    case ATTENTION_MISLEADS:
        text_add(text, "attention looks most at %s, but the answer rests more on %s.", attended.text, attributed.text);
        break;
    case ATTENTION_HOLDS:
        text_add(text, "attention looks most at %s, which matters, though the gradients pick %s.", attended.text,
                 attributed.text);
        break;
    case ATTENTION_UNCONFIRMED:
        text_add(text, "attention looks most at %s, but losing that step does not stand out.", attended.text);
        break;
    }
}

static Phrase size_of(double move) {
    return phrase("%.*g", fabs(move) < 1 ? 2 : 3, fabs(move));
}

static void add_evidence(const Session *session, const AttentionCheck *check, Findings *findings) {
    bool removable = !isnan(check->falls[check->attended]), differ = check->attended != check->attributed;
    size_t first = removable ? check->attended : check->attributed;
    Text text = {0};
    text_add(&text, "Losing step %zu moves %s by %s", first,
             session->task.kind == TASK_CLASSIFY ? "the log-odds" : "it", size_of(check->falls[first]).text);
    if (removable && differ)
        text_add(&text, "; step %zu, %s", check->attributed, size_of(check->falls[check->attributed]).text);
    if (check->real_steps > 1U + (removable && differ))
        text_add(&text, "; others, %s", size_of(check->usual).text);
    Finding *finding = findings_add(findings, "%s.%s", text_string(&text),
                                    check->adds_up ? "" : " The gradients do not add up to 1%.");
    finding_measured(finding, "without_attended", check->falls[check->attended]);
    finding_measured(finding, "without_attributed", check->falls[check->attributed]);
    finding_measured(finding, "without_another", check->usual);
    text_free(&text);
}

void describe_check(const Session *session, const AttentionResult *result, const AttentionCheck *check,
                    Findings *findings) {
    Text text = {0};
    const char *quote = session->task.kind == TASK_CLASSIFY ? "‘" : "";
    text_add(&text, "To answer %s%s%s, ", quote, result->answers.names[check->row].text, *quote ? "’" : "");
    add_verdict(result, check, &text);
    Finding *finding = findings_add(findings, "%s", text_string(&text));
    text_free(&text);
    finding_measured(finding, "attended", (double)check->attended);
    finding_measured(finding, "weight", check->weights[check->attended]);
    finding_measured(finding, "attributed", (double)check->attributed);
    finding_controlled(finding, "taking away each other step");
    finding_shown_by(finding, "view attention; attend %zu %zu", result->shape.gives_rows ? check->row : 0,
                     check->attended);
    if (check->verdict != ATTENTION_NOT_FINITE && check->real_steps)
        add_evidence(session, check, findings);
}

void describe_checks(const AttentionResult *result, Findings *findings) {
    size_t made = 0, confirmed = 0, misleading = 0;
    for (const AttentionCheck *check = result->checks; check < result->checks + result->check_count; check++) {
        made += check->steps > 0;
        confirmed += check->verdict == ATTENTION_AGREES || check->verdict == ATTENTION_HOLDS;
        misleading += check->verdict == ATTENTION_MISLEADS;
    }
    Finding *finding = findings_add(findings,
                                    "In %zu of %s attention looks most at a step that matters; in %zu the answer "
                                    "rests far more on another.",
                                    confirmed, counted(made, "answer").text, misleading);
    finding_measured(finding, "confirmed", (double)confirmed);
    finding_measured(finding, "misleading", (double)misleading);
    finding_controlled(finding, "taking away each other step");
    finding_shown_by(finding, "view attention");
}

void describe_tally(const AttentionTally *tally, Findings *findings) {
    if (!tally->answers) {
        findings_add(findings, "No answer moves when a step is taken away, so there is nothing to hold attention to.");
        return;
    }
    double count = (double)tally->answers, attention = (double)tally->by_attention,
           gradients = (double)tally->by_gradients,
           noise = STANDARD_ERRORS * sqrt(attention + gradients - 2 * (double)tally->by_both);
    // Less a half, since the count is whole and chance may be far below one.
    bool beats_chance = attention - 0.5 - tally->by_chance > STANDARD_ERRORS * sqrt(tally->spread) && attention > 2;
    Finding *finding =
        findings_add(findings, "Attention finds the step that matters most in %.0f%% of %s, which %s chance (%.0f%%).",
                     100 * attention / count, counted(tally->answers, "answer").text,
                     beats_chance ? "beats" : "does not clearly beat", 100 * tally->by_chance / count);
    finding_measured(finding, "attention", attention / count);
    finding_measured(finding, "chance", tally->by_chance / count);
    finding_controlled(finding, "a step picked at random");
    finding =
        findings_add(findings, "Integrated gradients find it in %.0f%%, %s. The two pick the same step in %.0f%%.",
                     100 * gradients / count,
                     gradients - attention > noise   ? "clearly more often"
                     : attention - gradients > noise ? "clearly less often"
                                                     : "no clear difference",
                     100 * (double)tally->same_step / count);
    finding_measured(finding, "gradients", gradients / count);
    finding_measured(finding, "same_step", (double)tally->same_step / count);
    finding_controlled(finding, "McNemar's test on the same answers");
}

char *why_unchecked(const Model *model, AttentionShape shape) {
    bool is_input = shape.axis != NOT_FOUND && model->layers[shape.axis - 1].kind == LAYER_INPUT;
    Phrase name = shown(value_name(model, is_input ? shape.axis : model->attentions[shape.attention].over));
    return is_input ? string_format("These weights lie on %s, and only the main input can be explained: open the model "
                                    "with --main-input %s.",
                                    name.text, name.text)
                    : string_format("These weights lie on the steps of %s, which are not the input's, so they stand "
                                    "alone.",
                                    name.text);
}
