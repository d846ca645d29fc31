// At the prompt, what `attack` finds opens in Compare.
#include "features/attack/attack.h"
#include "features/compare/compare.h"

#include <math.h>

static void say_what_to_try(const AttackRun *run, Workspace *workspace) {
    const AttackOptions *options = &run->options;
    const Attack *attack = run->attacks.items;
    bool regresses = workspace->session->task.kind == TASK_REGRESS;
    const char *advice = regresses ? "a lower oracle.delta" : "another input, or another --seed";
    if (options->word_edits == WORDS_SYNONYMS)
        advice = "--edits mild";
    if (options->targeted)
        advice = "another --target, or none";
    if (options->confidence > 0)
        advice = "a lower --confidence";
    if (isfinite(options->oracle.radius))
        advice = "a larger --radius, or none";
    if (attack->already)
        workspace_say(workspace, MESSAGE_INFO, "the answer is that class already; try another --target, or none");
    else if (run->cancelled)
        workspace_say(workspace, MESSAGE_INFO, "cancelled before any change altered the answer");
    else if (run->first.source->kind == DATA_MOLECULES)
        workspace_say(workspace, MESSAGE_INFO, "no respelling moves the output; try another molecule");
    else
        workspace_say(workspace, MESSAGE_INFO, "found no change that alters the answer%s; try %s",
                      options->confidence > 0 ? " by that much" : "", advice);
}

static void say_what_it_took(const AttackRun *run, Workspace *workspace) {
    const Attack *attack = run->attacks.items;
    DataKind kind = run->first.source->kind;
    Norm norm = run->options.norm;
    Phrase change = phrase("a change of %.3g in %s", attack->distance, norm_title(norm));
    if (kind == DATA_MOLECULES)
        change = phrase("respelling");
    else if (kind >= DATA_IDS)
        change = phrase("%s (%s)", counted(attack->edits, "edit").text, attack->means);
    else if (norm == NORM_L0)
        change = phrase("changing %s", counted((size_t)attack->distance, kind == DATA_IMAGE ? "pixel" : "value").text);
    workspace_say(workspace, MESSAGE_INFO, "%s by %s; u undoes it", attack_run_answers(run, 0).text, change.text);
}

static bool open_in_compare(const AttackRun *run, const Sample *changed, Workspace *workspace, Error *error) {

    // The cursor may have gone to another input while the job ran.
    bool stayed = workspace->state.source == run->first.source && workspace->state.position == run->first.position;
    if (!(stayed || workspace_set_input(workspace, run->first.source, run->first.position, error)) ||
        !workspace_change_input(workspace, "attacked", changed, error))
        return false;
    // The answer differs from that of the input attacked, which an earlier change may have altered already.
    workspace_set_original(workspace, run->first);

    show_comparison(workspace);
    return true;
}

// The respelling that moves the output most is worth a look even when it leaves the answer as it was.
static bool show_spelling(const AttackRun *run, Workspace *workspace, Error *error) {
    const Attack *attack = run->attacks.items;
    Sample spelled = sample_copy(run->first.source, run->seeds);
    sample_set_text(run->first.source, &spelled, attack->spelling);
    bool ok = open_in_compare(run, &spelled, workspace, error);
    sample_free(&spelled);
    Phrase verdict = workspace->session->task.kind == TASK_REGRESS
                         ? phrase("under oracle.delta, %.3g", run->options.oracle.delta)
                         : phrase("not enough for the class sought");
    if (ok)
        workspace_say(workspace, MESSAGE_INFO, "this respelling moves the output most, by %.3g: %s", attack->move,
                      verdict.text);
    return ok;
}

static bool show_find(Workspace *workspace, const Request *request, UNUSED Report *report, Error *error) {
    const AttackRun *run = request->result;
    const Attack *attack = run->attacks.items;
    if (!attack->found && attack->spelling)
        return show_spelling(run, workspace, error);
    if (attack->found && !open_in_compare(run, &attack->sample, workspace, error))
        return false;
    (attack->found ? say_what_it_took : say_what_to_try)(run, workspace);
    return true;
}

static const Command commands[] = {
    {"attack", "", "find the smallest change to an input that alters the answer",
     NEEDS_MODEL | NEEDS_DATA | CARRIES_STATE | ON_CURSOR | UNDOES_RESULT, .run = run_attack, .options = attack_options,
     .outputs = ".npz|.csv", sizeof(AttackRun), attack_run_free, .show = show_find},
    {0},
};

static const Binding keys[] = {{"a", "attack"}, {0}};

const Feature attack_feature = {.commands = {commands}, .keys = keys};
