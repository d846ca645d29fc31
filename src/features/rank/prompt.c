// Moving through a ranking, and labelling it.
#include "app/workspace.h"
#include "rnnscope/base/file.h"
#include "rnnscope/base/memory.h"

#include <math.h>

static bool check_ranked(const Workspace *workspace, Error *error) {
    return workspace->ranked.count || FAIL(error, "nothing is ranked yet; press r, or type: rank METHOD");
}

// Where to go on labelling: the first place that has no label.
static size_t first_unlabelled(const RankState *ranked) {
    const Ranking *ranking = chosen_order(ranked)->ranking;
    for (size_t place = 0; place < ranking->count; place++)
        if (ranked->faults.unlabelled[ranking->order[place]])
            return place;
    return NOT_FOUND;
}

static bool go_to_fault(Workspace *workspace, Error *error) {
    const RankState *ranked = &workspace->ranked;
    const Ranking *ranking = chosen_order(ranked)->ranking;
    for (size_t place = ranked->place + 1; place < ranking->count; place++)
        if (is_fault(&ranked->faults, ranking->order[place]))
            return ranked_go(workspace, place, error);
    return FAIL(error, "no input after this one is known to be a fault");
}

static bool go_to_twin(Workspace *workspace, Error *error) {
    const RankState *ranked = &workspace->ranked;
    const Ranking *ranking = chosen_order(ranked)->ranking;
    size_t twin = ranking->related[ranking->order[ranked->place]];
    for (size_t place = 0; place < ranking->count; place++)
        if (ranking->order[place] == twin)
            return ranked_go(workspace, place, error);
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
        return ranked_go(workspace, count - 1, error);
    if (parse_move(call->text, workspace->ranked.place, count, &place))
        return ranked_go(workspace, place, error);
    if (!parse_size(call->text, &place))
        return fail_operands(error, "place");
    return place - 1 < count ? ranked_go(workspace, place - 1, error)
                             : FAIL_USAGE(error, "there is no place %zu; they go from 1 to %zu", place, count);
}

static bool act_method(Workspace *workspace, const Call *call, Error *error) {
    RankState *ranked = &workspace->ranked;
    if (!check_ranked(workspace, error))
        return false;
    if (call->words.count != 1)
        return fail_operands(error, "method");
    size_t chosen = ranked_find(ranked, call->text), turn = choice_index("next|previous", call->text);
    if (turn != NOT_FOUND && ranked->count == 1)
        return FAIL(error, "only one method has ranked; press A for all, or type: rank METHOD");
    if (turn != NOT_FOUND)
        chosen = (ranked->chosen + (turn ? ranked->count - 1 : 1)) % ranked->count;
    if (chosen == NOT_FOUND)
        return ranker_find(call->text, error) &&
               FAIL(error, "%s has not ranked yet; type: rank %s", call->text, call->text);
    ranked->chosen = chosen;
    ranked_find_faults(ranked);
    return ranked_go(workspace, 0, error);
}

static void complete_method(const Workspace *workspace, const Strings *typed, Strings *choices) {
    for (size_t k = 0; !typed->count && k < workspace->ranked.count; k++)
        strings_add(choices, "%s", workspace->ranked.orders[k].ranking->ranker->name);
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
    RankState *ranked = &workspace->ranked;
    if (!check_ranked(workspace, error))
        return false;
    size_t count = workspace->session->data->count, way = choice_index("down|up", call->text);
    size_t budget = way == NOT_FOUND ? 0 : budget_beside(ranked->budget, way);
    Strings notes = {0};
    if (!budget && !parse_budget(call->text, count, &budget, &notes, error))
        return false;
    ranked->budget = MIN(budget, count);
    if (notes.count)
        workspace_say(workspace, MESSAGE_INFO, "%s", notes.items[0]);
    strings_free(&notes);
    return true;
}

static bool ready_labels(Workspace *workspace, Error *error) {
    Labelling *labels = &workspace->ranked.labels;
    return labels->known.values || labelling_init(labels, workspace->session, error);
}

static bool say_labelled(Workspace *workspace, bool taken_back, Error *error) {
    RankState *ranked = &workspace->ranked;
    size_t position = workspace->state.position;
    Phrase label = shown(labelling_text(&ranked->labels, &workspace->session->task, position).text);
    workspace_say(workspace, MESSAGE_INFO, "Input %zu %s%s; %s in %s", workspace->session->data->first + position,
                  taken_back ? "has no typed label" : "is ", taken_back ? "" : label.text,
                  counted(label_table_count(&ranked->labels.typed), "label").text, ranked->labels.path);
    bool moves_on = ranked->is_labelling && !taken_back && ranked->place + 1 < workspace->session->data->count;
    return !moves_on || ranked_go(workspace, ranked->place + 1, error);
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
        labelling_set(&workspace->ranked.labels, session, workspace->state.position, label, error);
    bool taken_back = isnan(*label);
    free(label);
    ranked_find_faults(&workspace->ranked);
    return ok && say_labelled(workspace, taken_back, error);
}

static void complete_label(const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (typed->count || !workspace->session)
        return;
    strings_add_all(choices, &workspace->session->task.class_names);
    strings_add(choices, "none");
}

static bool act_labels(Workspace *workspace, const Call *call, Error *error) {
    Labelling *labels = &workspace->ranked.labels;
    if (call->words.count > 1)
        return fail_operands(error, "labels");
    const char *path = call->words.count ? call->words.items[0] : labels->path;
    bool ok = (!call->words.count || file_check_writable(path, error)) && ready_labels(workspace, error) &&
              labelling_open(labels, workspace->session, path, error);
    ranked_find_faults(&workspace->ranked);
    if (ok)
        workspace_say(workspace, MESSAGE_INFO, "Labels go to %s, which has %s", labels->path,
                      counted(label_table_count(&labels->typed), "label").text);
    return ok;
}

static bool act_labelling(Workspace *workspace, const Call *call, Error *error) {
    RankState *ranked = &workspace->ranked;
    size_t wanted = choice_index("off|on", call->text);
    if (wanted == NOT_FOUND)
        return fail_operands(error, "labelling");
    if (!check_ranked(workspace, error) || (wanted && !act_labels(workspace, &(Call){""}, error)))
        return false;
    ranked->is_labelling = wanted;
    if (!wanted)
        return true;
    workspace_set_view(workspace, "rank");
    // From the top, labelling resumes where it stopped.
    size_t place = ranked->place ? NOT_FOUND : first_unlabelled(ranked);
    return ranked_go(workspace, place == NOT_FOUND ? ranked->place : place, error);
}

const Command rank_commands[] = {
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
