// `attack` in the explorer: the input under the cursor, as a job whose find opens in Compare.
#include "app/job.h"
#include "features/attack/attack.h"
#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"

#include <math.h>

typedef struct {
    AttackRun run;
    const Session *session;
    Settings settings;
    SampleRef input;
    char *out;
} AttackJob;

static bool search(void *data, Workers workers, Error *error) {
    AttackJob *job = data;
    return attack_run_execute(&job->run, job->session, &job->settings, job->input.source, workers, error) &&
           (!job->out || attack_run_write(&job->run, job->input, job->out, error));
}

static void say_what_to_try(const AttackJob *job, Workspace *workspace) {
    const AttackOptions *options = &job->run.options;
    const Attack *attack = job->run.attacks.items;
    bool regresses = job->session->task.kind == TASK_REGRESS;
    const char *advice = regresses ? "a lower oracle.delta" : "another input, or another --seed";
    if (options->word_edits == WORDS_SYNONYMS)
        advice = "--edits mild";
    if (options->targeted)
        advice = "another --target, or none";
    if (isfinite(options->oracle.radius))
        advice = "a larger --radius, or none";
    if (attack->already)
        workspace_say(workspace, MESSAGE_INFO, "the answer is that class already; try another --target, or none");
    else if (job->run.cancelled)
        workspace_say(workspace, MESSAGE_INFO, "cancelled before any change altered the answer");
    else if (job->input.source->kind == DATA_MOLECULES)
        workspace_say(workspace, MESSAGE_INFO, "no respelling moves the output; try another molecule");
    else
        workspace_say(workspace, MESSAGE_INFO, "found no change that alters the answer; try %s", advice);
}

static void say_what_it_took(const AttackJob *job, Workspace *workspace) {
    const Attack *attack = job->run.attacks.items;
    DataKind kind = job->input.source->kind;
    Norm norm = job->run.options.norm;
    Phrase change = phrase("a change of %.3g in %s", attack->distance, norm_title(norm));
    if (kind == DATA_MOLECULES)
        change = phrase("respelling");
    else if (kind >= DATA_IDS)
        change = phrase("%s (%s)", counted(attack->edits, "edit").text, attack->means);
    else if (norm == NORM_L0)
        change = phrase("changing %s", counted((size_t)attack->distance, kind == DATA_IMAGE ? "pixel" : "value").text);
    workspace_say(workspace, MESSAGE_INFO, "%s by %s; u undoes it", attack_run_answers(&job->run, 0).text, change.text);
}

static bool open_in_compare(const AttackJob *job, const Sample *changed, Workspace *workspace, Error *error) {
    State before = state_copy(&workspace->state);
    // The cursor may have gone to another input while the job ran.
    bool stayed = before.source == job->input.source && before.position == job->input.position;
    if (!(stayed || workspace_set_input(workspace, job->input.source, job->input.position, error)) ||
        !workspace_change_input(workspace, "attacked", changed, error)) {
        state_free(&before);
        return false;
    }
    // The answer differs from that of the input attacked, which an earlier change may have altered already.
    workspace_set_original(workspace, job->input);
    workspace_record(workspace, before, "attack");
    workspace_show_comparison(workspace);
    return true;
}

// The respelling that moves the output most is worth a look even when it leaves the answer as it was.
static bool show_spelling(const AttackJob *job, Workspace *workspace, Error *error) {
    const Attack *attack = job->run.attacks.items;
    Sample spelled = sample_copy(job->input.source, job->run.seeds);
    sample_set_text(job->input.source, &spelled, attack->spelling);
    bool ok = open_in_compare(job, &spelled, workspace, error);
    sample_free(&spelled);
    Phrase verdict = job->session->task.kind == TASK_REGRESS
                         ? phrase("under oracle.delta, %.3g", job->run.options.oracle.delta)
                         : phrase("not enough for the class sought");
    if (ok)
        workspace_say(workspace, MESSAGE_INFO, "this respelling moves the output most, by %.3g: %s", attack->move,
                      verdict.text);
    return ok;
}

static bool show_find(void *data, Workspace *workspace, Error *error) {
    const AttackJob *job = data;
    const Attack *attack = job->run.attacks.items;
    if (!attack->found && attack->spelling)
        return show_spelling(job, workspace, error);
    if (attack->found && !open_in_compare(job, &attack->sample, workspace, error))
        return false;
    (attack->found ? say_what_it_took : say_what_to_try)(job, workspace);
    return true;
}

static void attack_job_free(void *data) {
    AttackJob *job = data;
    attack_run_free(&job->run);
    settings_free(&job->settings);
    dataset_release(job->input.source);
    free(job->out);
    free(job);
}

bool act_attack(Workspace *workspace, const Call *call, Error *error) {
    static const JobKind kind = {search, show_find, attack_job_free};
    const Command *command = command_find("attack");
    const State *state = &workspace->state;
    Arguments arguments = {0};
    if (!parse_prompt_options(command, call, &arguments, error))
        return false;
    AttackJob *job = NEW(AttackJob, 1);
    *job = (AttackJob){{.seeds = NEW(Sample, 1), .count = 1},
                       workspace->session,
                       settings_copy(&state->settings),
                       {dataset_retain(state->source), state->position},
                       string_copy(argument(&arguments, "out"))};
    job->run.seeds[0] = sample_of(state->source, state->position);
    bool ok = read_attack_options(job->session, state->source, &arguments, &job->run.options, error) &&
              (!job->out || check_out(command, &job->session->setup, job->out, error));
    arguments_free(&arguments);
    if (!ok)
        attack_job_free(job);
    return ok && job_start(workspace, "attack", &kind, job, error);
}
