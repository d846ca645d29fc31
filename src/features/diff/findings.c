// What the comparison of two models allows us to say.
#include "features/diff/diff.h"
#include "rnnscope/base/memory.h"

enum { MOST_NAMED = 5 };
// Independent weights of one size are √2 of their norm apart. Past this, which layer moved most means nothing.
static const double UNRELATED = 0.9;

Phrase gap_text(double difference) {
    return isfinite(difference) ? phrase("%.3g", difference) : phrase("NaN");
}

const char *first_layer_name(const Diff *diff, FirstDifference first) {
    const Model *model = diff->models[0];
    return first.pair < diff->matching.count ? diff->matching.pairs[first.pair].name[0]
                                             : model->layers[model->layer_count - 1].name;
}

static bool in_recurrent_layer(const Diff *diff, FirstDifference first) {
    return first.pair < diff->matching.count && diff->matching.pairs[first.pair].rnn[0] != NOT_FOUND;
}

const char *first_signal_name(const Diff *diff, FirstDifference first) {
    return in_recurrent_layer(diff, first) ? signal_info(first.signal)->name : "output";
}

int input_gain(const Diff *diff, const InputDifference *input) {
    const Score *scores = input->scores;
    double gain = diff->task.kind == TASK_CLASSIFY ? (double)scores[1].right - (double)scores[0].right
                                                   : scores[0].squared_error - scores[1].squared_error;
    return input->changed ? (gain > 0) - (gain < 0) : 0;
}

double diff_score(const Diff *diff, size_t side) {
    Score sum = {0};
    for (size_t k = 0; k < diff->differences.count; k++) {
        Score one = diff->differences.inputs[k].scores[side];
        sum = (Score){sum.judged + one.judged, sum.right + one.right, sum.squared_error + one.squared_error};
    }
    return score_value(&sum, &diff->task);
}

// "a, b and 3 more". Frees the names.
static char *listed(Strings *names) {
    Text text = {0};
    for (size_t k = 0; k < MIN(names->count, MOST_NAMED); k++)
        text_add(&text, "%s%s", !k ? "" : k + 1 == names->count ? " and " : ", ", shown(names->items[k]).text);
    if (names->count > MOST_NAMED)
        text_add(&text, " and %s more", with_commas(names->count - MOST_NAMED).text);
    strings_free(names);
    return text_take(&text);
}

static Phrase output_shape(const Diff *diff, size_t side) {
    Shape shapes[MAX_LAYERS + 2];
    model_shapes(diff->models[side], diff->data->steps, shapes, &(Error){0});
    Shape shape = shapes[diff->models[side]->layer_count];
    return shape.steps > 1 ? phrase("[%zu, %zu]", shape.steps, shape.width) : phrase("[%zu]", shape.width);
}

static void add_verdict(const Diff *diff, Findings *findings) {
    const Differences *all = &diff->differences;
    Phrase inputs = counted(all->count, diff->generated ? "generated input" : "input");

    Phrase by = diff->task.kind == TASK_REGRESS && diff->pair.oracle.delta > 0
                    ? phrase(" by %.3g or more", diff->pair.oracle.delta)
                    : phrase("%s", "");
    size_t unanswered = 0;
    float in_units = 0;
    for (size_t k = 0; k < all->count; k++) {
        unanswered += all->inputs[k].not_finite[0] || all->inputs[k].not_finite[1];
        in_units = fmaxf(in_units, all->inputs[k].in_units);
    }
    Phrase largest = gap_text(diff->task.kind == TASK_REGRESS ? in_units : all->output.difference);
    Finding *finding;
    if (!all->outputs_compared)
        finding = findings_add(findings, "The answers cannot be compared: %s gives %s values, and %s gives %s.",
                               diff->names[0].text, output_shape(diff, 0).text, diff->names[1].text,
                               output_shape(diff, 1).text);
    else if (unanswered)
        finding = findings_add(findings, "The answers differ%s, or are not numbers, on %s of %s.", by.text,
                               with_commas(all->changed).text, inputs.text);
    else if (all->changed)
        finding = findings_add(findings, "The answers differ%s on %s of %s, and the outputs by up to %s.", by.text,
                               with_commas(all->changed).text, inputs.text, largest.text);
    else if (all->first.pair == NOT_FOUND)
        finding =
            findings_add(findings, "The two agree on %s, in the outputs and in every layer compared.", inputs.text);
    else if (gap_counts(all->output))
        finding = findings_add(findings, "No answer differs%s on %s, but the outputs do, by up to %s.", by.text,
                               inputs.text, largest.text);
    else
        finding = findings_add(findings, "The outputs agree on %s, but values inside the models differ.", inputs.text);
    finding_measured(finding, "inputs", (double)all->count);
    finding_measured(finding, "changed", all->outputs_compared ? (double)all->changed : NAN);
    finding_measured(finding, "difference", all->outputs_compared && !unanswered ? all->output.difference : NAN);
    if (all->changed)
        finding_shown_by(finding, "disagreement +1");
}

static void add_not_finite(const Diff *diff, size_t side, Findings *findings) {
    size_t count = 0;
    for (size_t k = 0; k < diff->differences.count; k++)
        count += diff->differences.inputs[k].not_finite[side];
    char *weights = model_weights_not_finite(diff->models[side]);
    if (count || weights)
        finding_measured(findings_add(findings, "%s gives NaN or an infinity on %s%s%s.", diff->names[side].text,
                                      counted(count, "input").text, weights ? "; " : "", weights ? weights : ""),
                         "inputs", (double)count);
    free(weights);
}

// A layer is named alone if all its weights have the cause.
static char *places_of(const Diff *diff, const Cause *cause) {
    Strings places = {0};
    for (size_t k = 0; k < diff->matching.count; k++) {
        const LayerPair *pair = &diff->matching.pairs[k];
        const Tensor *weights = diff->models[0]->layers[pair->layer[0]].directions[pair->direction[0]].weights;
        Strings parts = {0};
        bool whole = true;
        for (WeightKind kind = 0; kind < WEIGHT_KINDS; kind++) {
            if (cause->parts[k] >> kind & 1U)
                strings_add(&parts, "%s", weight_kind_name(kind));
            else if (kind <= WEIGHT_BIAS && weights[kind].values && !weights[kind].absent)
                whole = false;
        }
        char *joined = strings_join(&parts, ", ");
        if (whole || (cause->kind == CAUSE_MISSING_BIAS && cause->parts[k] >> WEIGHT_BIAS & 1U))
            strings_add(&places, "%s", pair->name[cause->side]);
        else if (parts.count)
            strings_add(&places, "%s (%s)", pair->name[cause->side], joined);
        free(joined);
        strings_free(&parts);
    }
    return listed(&places);
}

// Each sentence is: the model, `before`, the places, `after`, the detail, `end`.
static const struct {
    const char *name, *before, *after, *end;
} wordings[CAUSE_KINDS] = {
    [CAUSE_MASK] = {"mask", "has lost the mask:", "it reads the padding of ", " as input"},
    [CAUSE_TRANSPOSED] = {"transposed", "has transposed weights in ", "", ""},
    [CAUSE_GATE_ORDER] = {"gate_order", "has the gates of ", " in another order: ", ""},
    [CAUSE_DOUBLED_BIAS] = {"doubled_bias", "has the bias doubled in ", "", ""},
    [CAUSE_MISSING_BIAS] = {"missing_bias", "is missing the bias of ", "", ""},
    [CAUSE_FORGET_BIAS] = {"forget_bias", "has 1 added to the forget gate's bias in ", "", ""},
    [CAUSE_RESET] = {"reset", "applies the reset gate of ", " ", " the recurrent product (reset_after)"},
    [CAUSE_CANDIDATE_BIAS] = {"candidate_bias", "adds the candidate's recurrent bias in ", " outside the reset gate",
                              ""},
    [CAUSE_GATE_ACTIVATION] = {"gate_activation", "has another gate activation in ", ": ", ""},
    [CAUSE_ROUNDED] = {"rounded", "has the weights of ", " rounded to ", ""},
};

static void add_causes(const Diff *diff, Findings *findings) {
    const Causes *causes = &diff->causes;
    for (const Cause *cause = causes->items; cause && cause < causes->items + causes->count; cause++) {
        char *places = cause->kind == CAUSE_MASK ? string_copy(" ") : places_of(diff, cause);
        const char *outcome = !causes->explain_all ? "Undoing that makes them agree further, but not to the end"
                              : causes->count > 1  ? "With that and the rest undone, they agree"
                                                   : "With that undone, they agree";
        Finding *finding =
            findings_add(findings, "%s %s%s%s%s%s. %s.", diff->names[cause->side].text, wordings[cause->kind].before,
                         places, wordings[cause->kind].after, cause->detail.text, wordings[cause->kind].end, outcome);
        cJSON_AddStringToObject(finding->evidence, "cause", wordings[cause->kind].name);
        finding_measured(finding, "before", cause->without);
        finding_measured(finding, "after", causes->remaining);
        finding_controlled(finding, "both models run again on %s, with and without it undone",
                           counted(causes->tried, "input").text);
        free(places);
    }
}

static void add_worst_rounding(const Diff *diff, Findings *findings) {
    const RoundedLayer *top = diff->causes.rounded;
    if (!(top[1].difference > 0))
        return;
    const char *name = diff->matching.pairs[top[0].pair].name[0];
    Phrase worst = shown(name), next = shown(diff->matching.pairs[top[1].pair].name[0]);
    bool stands_out = top[0].difference >= 2 * top[1].difference;
    Finding *finding = findings_add(
        findings, "%s%s: rounded alone, %s moves the outputs by up to %.3g, and the next, %s, by %.3g.",
        stands_out ? "The rounding hurts most in " : "No one layer's rounding stands out", stands_out ? worst.text : "",
        stands_out ? "it" : worst.text, top[0].difference, next.text, top[1].difference);
    cJSON_AddStringToObject(finding->evidence, "layer", name);
    finding_measured(finding, "alone", top[0].difference);
    finding_measured(finding, "next", top[1].difference);
    finding_controlled(finding, "each layer rounded alone in turn, on %s", counted(diff->causes.tried, "input").text);
}

static Phrase signal_called(Signal signal) {
    const SignalInfo *info = signal_info(signal);
    return phrase("the %s%s %s", info->title,
                  signal >= SIGNAL_C                         ? " state"
                  : signal == SIGNAL_G || signal == SIGNAL_N ? ""
                                                             : " gate",
                  info->name);
}

static void add_first(const Diff *diff, Findings *findings) {
    FirstDifference first = diff->differences.first;
    if (first.pair == NOT_FOUND || !diff->matching.count)
        return;
    Phrase layer = shown(first_layer_name(diff, first));
    Phrase by = isfinite(first.gap.difference) ? phrase("by up to %.3g", first.gap.difference)
                                               : phrase("where one of them is NaN or infinite");
    Finding *finding = in_recurrent_layer(diff, first)
                           ? findings_add(findings, "They first part in %s, at step %zu, in %s, %s.", layer.text,
                                          first.step, signal_called(first.signal).text, by.text)
                       : first.pair < diff->matching.count
                           ? findings_add(findings, "They first part in what %s gives, %s.", layer.text, by.text)
                           : findings_add(findings, "They part only after the last matched layer, %s.", by.text);
    finding_measured(finding, "difference", first.gap.difference);
    finding_measured(finding, "size", first.gap.size);
    finding_shown_by(finding, "parting all");
}

static bool has_cause(const Diff *diff, size_t pair) {
    for (size_t k = 0; k < diff->causes.count; k++)
        if (diff->causes.items[k].parts[pair])
            return true;
    return false;
}

static void add_moved_gate(const Diff *diff, Findings *findings) {
    double most = 0, least = 0;
    size_t best_pair = 0, best_gate = 0;
    for (size_t k = 0; k < diff->matching.count; k++) {
        const LayerPair *pair = &diff->matching.pairs[k];
        size_t gates = layer_gates(&diff->models[0]->layers[pair->layer[0]]);
        double lowest = INFINITY;
        for (size_t gate = 0; gates > 1 && gate < gates && !has_cause(diff, k); gate++) {
            double moved = weights_movement(diff->models[0], diff->models[1], pair, EVERY, gate).relative;
            lowest = MIN(lowest, moved);
            if (moved > most) {
                most = moved;
                best_pair = k;
                best_gate = gate;
            }
        }
        least = best_pair == k ? lowest : least;
    }
    if (most < 1e-6)
        return;
    const LayerPair *pair = &diff->matching.pairs[best_pair];
    const SignalInfo *gate = signal_info(
        (Signal)(best_gate + (diff->models[0]->layers[pair->layer[0]].kind == LAYER_LSTM ? SIGNAL_I : SIGNAL_Z)));
    Finding *finding =
        findings_add(findings, "Of the gates, %s (%s) of %s moved most, by %.3g%%; the least in that layer is %.3g%%.",
                     gate->name, gate->title, shown(pair->name[0]).text, 100 * most, 100 * least);
    finding_measured(finding, "most", most);
    finding_measured(finding, "least", least);
}

static void add_movement(const Diff *diff, Findings *findings) {
    if (diff->differences.first.pair == NOT_FOUND || diff->causes.explain_all || !diff->matching.count)
        return;
    double most = 0, least = INFINITY;
    size_t best = 0, stillest = 0;
    Strings same = {0};
    for (size_t k = 0; k < diff->matching.count; k++) {
        if (has_cause(diff, k))
            continue;
        double moved =
            weights_movement(diff->models[0], diff->models[1], &diff->matching.pairs[k], EVERY, EVERY).relative;
        if (moved < 1e-6)
            strings_add(&same, "%s", diff->matching.pairs[k].name[0]);
        best = moved > most ? k : best;
        most = MAX(most, moved);
        stillest = moved < least ? k : stillest;
        least = MIN(least, moved);
    }
    const char *lead = diff->causes.count ? "No known mistake explains the rest" : "No known mistake explains it";
    size_t unmoved = same.count;
    char *names = listed(&same);
    char *rest = unmoved            ? string_format(", and not in %s", names)
                 : stillest == best ? string_copy("")
                                    : string_format(", and least in %s, by %.3g%%",
                                                    shown(diff->matching.pairs[stillest].name[0]).text, 100 * least);
    if (most < 1e-6) {
        finding_measured(findings_add(findings,
                                      "%s. The %s weights are the same, so look at the activations, "
                                      "the pooling and the head.",
                                      lead, diff->causes.count ? "other matched" : "matched"),
                         "most", most);
    } else if (least > UNRELATED && isfinite(least) && !diff->causes.count) {
        finding_measured(
            findings_add(
                findings,
                "%s. The weights have little in common: every matched layer's differ by %.0f%% of their norm or more.",
                lead, floor(100 * least)),
            "least", least);
    } else if (isfinite(most)) {
        finding_measured(findings_add(findings, "%s. The %sweights moved most in %s, by %.3g%% of their norm%s.", lead,
                                      diff->causes.count ? "other " : "",
                                      shown(diff->matching.pairs[best].name[0]).text, 100 * most, rest),
                         "most", most);
        add_moved_gate(diff, findings);
    }
    free(rest);
    free(names);
}

static void add_scores(const Diff *diff, Findings *findings) {
    double scores[2] = {diff_score(diff, 0), diff_score(diff, 1)};
    if (isnan(scores[0]) && isnan(scores[1]))
        return;
    Text text = {0};
    text_add(&text, "The %s is %.4g for %s and %.4g for %s", diff->task.kind == TASK_CLASSIFY ? "accuracy" : "RMSE",
             scores[0], diff->names[0].text, scores[1], diff->names[1].text);
    size_t counts[2];
    for (size_t lost = 0; lost < 2; lost++) {
        Strings inputs = {0};
        for (size_t k = 0; k < diff->differences.count; k++)
            if (input_gain(diff, &diff->differences.inputs[k]) == (lost ? -1 : 1))
                strings_add(&inputs, "%zu", dataset_index(diff->data, k));
        counts[lost] = inputs.count;
        char *names = listed(&inputs);
        if (counts[lost])
            text_add(&text, "%s %s %s (%s)", lost && counts[0] ? " and" : ", which", lost ? "loses" : "gains",
                     counted(counts[lost], "input").text, names);
        free(names);
    }
    Finding *finding = findings_add(findings, "%s.", text_string(&text));
    finding_measured(finding, "model", scores[0]);
    finding_measured(finding, "other", scores[1]);
    finding_measured(finding, "gained", (double)counts[0]);
    finding_measured(finding, "lost", (double)counts[1]);
    text_free(&text);
}

static void add_structure(const Diff *diff, Findings *findings) {
    ActivationKind endings[2] = {model_output_activation(diff->models[0]), diff->other_ending};
    if (model_output_activation(diff->models[1]) != endings[1])
        findings_add(findings, "%s ends in %s and %s in %s, so the second was given the first's ending.",
                     diff->names[0].text, endings[0] == ACTIVATION_LINEAR ? "logits" : activation_name(endings[0]),
                     diff->names[1].text, endings[1] == ACTIVATION_LINEAR ? "logits" : activation_name(endings[1]));
    for (size_t side = 0; side < 2; side++) {
        Strings names = {0};
        strings_add_all(&names, &diff->matching.unmatched[side]);
        size_t count = names.count;
        char *list = listed(&names);
        if (count)
            finding_measured(findings_add(findings, "%s has no layer of the same kind and shape to match %s of %s.",
                                          diff->names[!side].text, list, diff->names[side].text),
                             "unmatched", (double)count);
        free(list);
    }
}

Findings diff_findings(const Diff *diff) {
    Findings findings = {0};
    add_verdict(diff, &findings);
    add_not_finite(diff, 0, &findings);
    add_not_finite(diff, 1, &findings);
    add_causes(diff, &findings);
    add_worst_rounding(diff, &findings);
    add_movement(diff, &findings);
    add_first(diff, &findings);
    add_scores(diff, &findings);
    add_structure(diff, &findings);
    return findings;
}
