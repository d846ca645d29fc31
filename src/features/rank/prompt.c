// Moving through a ranking, and labelling it.
#include "app/workspace.h"
#include "rnnscope/base/file.h"
#include "rnnscope/base/memory.h"

#include <math.h>

static bool check_ranked(const Workspace *workspace, Error *error) {
    return workspace->triage.count || FAIL(error, "nothing is ranked yet; press r, or type: rank METHOD");
}

// Where to go on labelling: the first place that has no label.
static size_t first_unlabelled(const Triage *triage) {
    const Ranking *ranking = triage_entrant(triage)->ranking;
    for (size_t place = 0; place < ranking->count; place++)
        if (triage->faults.unlabelled[ranking->order[place]])
            return place;
    return NOT_FOUND;
}

static bool go_to_fault(Workspace *workspace, Error *error) {
    const Triage *triage = &workspace->triage;
    const Ranking *ranking = triage_entrant(triage)->ranking;
    for (size_t place = triage->place + 1; place < ranking->count; place++)
        if (is_fault(&triage->faults, ranking->order[place]))
            return triage_go(workspace, place, error);
    return FAIL(error, "no input after this one is known to be a fault");
}

static bool go_to_twin(Workspace *workspace, Error *error) {
    const Triage *triage = &workspace->triage;
    const Ranking *ranking = triage_entrant(triage)->ranking;
    size_t twin = ranking->related[ranking->order[triage->place]];
    for (size_t place = 0; place < ranking->count; place++)
        if (ranking->order[place] == twin)
            return triage_go(workspace, place, error);
    return FAIL(error, "%s did not hold this input back for another", ranking->ranker->name);
}

static bool act_place(Workspace *workspace, const Call *call, Error *error) {
    if (!check_ranked(workspace, error))
        return false;
    size_t count = workspace->session->data->count, place;
    if (string_equal(call->text, "fault"))
        return go_to_fault(workspace, error);
    if (string_equal(call->text, "twin"))
        return go_to_twin(workspace, error);
    if (string_equal(call->text, "end"))
        return triage_go(workspace, count - 1, error);
    if (parse_move(call->text, workspace->triage.place, count, &place))
        return triage_go(workspace, place, error);
    if (!parse_size(call->text, &place))
        return fail_operands(error, "place");
    return place - 1 < count ? triage_go(workspace, place - 1, error)
                             : FAIL_USAGE(error, "there is no place %zu; they go from 1 to %zu", place, count);
}

static bool act_method(Workspace *workspace, const Call *call, Error *error) {
    Triage *triage = &workspace->triage;
    if (!check_ranked(workspace, error))
        return false;
    if (call->words.count != 1)
        return fail_operands(error, "method");
    size_t chosen = triage_find(triage, call->text), turn = choice_index("next|previous", call->text);
    if (turn != NOT_FOUND && triage->count == 1)
        return FAIL(error, "only one method has ranked; press A for all, or type: rank METHOD");
    if (turn != NOT_FOUND)
        chosen = (triage->chosen + (turn ? triage->count - 1 : 1)) % triage->count;
    if (chosen == NOT_FOUND)
        return ranker_find(call->text, error) &&
               FAIL(error, "%s has not ranked yet; type: rank %s", call->text, call->text);
    triage->chosen = chosen;
    triage_judge(triage);
    return triage_go(workspace, 0, error);
}

static void complete_method(const Workspace *workspace, const Strings *typed, Strings *choices) {
    for (size_t k = 0; !typed->count && k < workspace->triage.count; k++)
        strings_add(choices, "%s", workspace->triage.entrants[k].ranking->ranker->name);
}

// The next of 1, 2, 5, 10, 20 and so on.
static size_t budget_beside(size_t budget, bool up) {
    static const size_t leads[] = {1, 2, 5};
    size_t below = 1;
    for (size_t power = 1;; power *= 10) {
        for (size_t k = 0; k < COUNT_OF(leads); k++) {
            size_t round = leads[k] * power;
            if (round >= budget + up)
                return up ? round : below;
            below = round;
        }
    }
}

static bool act_budget(Workspace *workspace, const Call *call, Error *error) {
    Triage *triage = &workspace->triage;
    if (!check_ranked(workspace, error))
        return false;
    size_t count = workspace->session->data->count, way = choice_index("down|up", call->text);
    size_t budget = way == NOT_FOUND ? 0 : budget_beside(triage->budget, way);
    Strings notes = {0};
    if (!budget && !parse_budget(call->text, count, &budget, &notes, error))
        return false;
    triage->budget = MIN(budget, count);
    if (notes.count)
        workspace_say(workspace, MESSAGE_INFO, "%s", notes.items[0]);
    strings_free(&notes);
    return true;
}

static bool ready_labels(Workspace *workspace, Error *error) {
    Labelling *labels = &workspace->triage.labels;
    return labels->known.values || labelling_init(labels, workspace->session, error);
}

static bool say_labelled(Workspace *workspace, bool taken_back, Error *error) {
    Triage *triage = &workspace->triage;
    size_t position = workspace->state.position;
    Phrase label = shown(labelling_text(&triage->labels, &workspace->session->task, position).text);
    workspace_say(workspace, MESSAGE_INFO, "Input %zu %s%s; %s in %s", workspace->session->data->first + position,
                  taken_back ? "has no typed label" : "is ", taken_back ? "" : label.text,
                  counted(label_sheet_count(&triage->labels.typed), "label").text, triage->labels.path);
    bool moves_on = triage->is_labelling && !taken_back && triage->place + 1 < workspace->session->data->count;
    return !moves_on || triage_go(workspace, triage->place + 1, error);
}

static bool act_label(Workspace *workspace, const Call *call, Error *error) {
    const Session *session = workspace->session;
    if (!call->words.count)
        return fail_operands(error, "label");
    if (!workspace_on_data(workspace))
        return FAIL(error, "this input is not one of DATA, so it takes no label; go to one with: input N");
    float *label = NEW(float, session->task.width);
    bool ok =
        labelling_parse(&session->task, call->words.count == 1 ? call->words.items[0] : call->text, label, error) &&
        ready_labels(workspace, error) &&
        labelling_set(&workspace->triage.labels, session, workspace->state.position, label, error);
    bool taken_back = isnan(*label);
    free(label);
    triage_judge(&workspace->triage);
    return ok && say_labelled(workspace, taken_back, error);
}

static void complete_label(const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (typed->count || !workspace->session)
        return;
    strings_add_all(choices, &workspace->session->task.class_names);
    strings_add(choices, "none");
}

static bool act_labels(Workspace *workspace, const Call *call, Error *error) {
    Labelling *labels = &workspace->triage.labels;
    if (call->words.count > 1)
        return fail_operands(error, "labels");
    const char *path = call->words.count ? call->words.items[0] : labels->path;
    bool ok = (!call->words.count || file_check_writable(path, error)) && ready_labels(workspace, error) &&
              labelling_open(labels, workspace->session, path, error);
    triage_judge(&workspace->triage);
    if (ok)
        workspace_say(workspace, MESSAGE_INFO, "Labels go to %s, which has %s", labels->path,
                      counted(label_sheet_count(&labels->typed), "label").text);
    return ok;
}

static bool act_labelling(Workspace *workspace, const Call *call, Error *error) {
    Triage *triage = &workspace->triage;
    size_t wanted = choice_index("off|on", call->text);
    if (wanted == NOT_FOUND)
        return fail_operands(error, "labelling");
    if (!check_ranked(workspace, error) || (wanted && !act_labels(workspace, &(Call){""}, error)))
        return false;
    triage->is_labelling = wanted;
    if (!wanted)
        return true;
    workspace_set_view(workspace, "rank");
    // From the top, labelling resumes where it stopped.
    size_t place = triage->place ? NOT_FOUND : first_unlabelled(triage);
    return triage_go(workspace, place == NOT_FOUND ? triage->place : place, error);
}

const Command triage_commands[] = {
    {"place", "N|+N|-N|end|fault|twin", "move in the ranking, or to the input that held this one back",
     NEEDS_MODEL | UNDOABLE, act_place},
    {"method", "NAME|next|previous", "show the order of another method that has ranked", NEEDS_MODEL, act_method,
     complete_method},
    {"budget", "N|N%|up|down", "set how many inputs there is time to label", NEEDS_MODEL, act_budget},
    {"label", "CLASS|VALUE|none", "label this input, and write that to the labels file", NEEDS_MODEL | NEEDS_DATA,
     act_label, complete_label},
    {"labels", "[FILE]", "name the labels file, and resume from it", NEEDS_MODEL | NEEDS_DATA, act_labels},
    {"labelling", "on|off", "make the digits label inputs in the Rank view", NEEDS_MODEL, act_labelling},
    {0},
};
