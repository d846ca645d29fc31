// Moving through a ranking, and labelling it.
#include "features/rank/state.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

static bool check_ranked(const Workspace *workspace, Error *error) {
    return ranked_of(workspace)->count || FAIL(error, "nothing is ranked yet; press r, or type: rank METHOD");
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
    const RankState *ranked = ranked_of(workspace);
    const Ranking *ranking = chosen_order(ranked)->ranking;
    for (size_t place = ranked->place + 1; place < ranking->count; place++)
        if (is_fault(&ranked->faults, ranking->order[place]))
            return ranked_go(workspace, place, error);
    return FAIL(error, "no input after this one is known to be a fault");
}

static bool go_to_twin(Workspace *workspace, Error *error) {
    const RankState *ranked = ranked_of(workspace);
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
    size_t count = ranked_data(ranked_of(workspace))->count, place;
    if (string_equal(call->text, "fault"))
        return go_to_fault(workspace, error);
    if (string_equal(call->text, "twin"))
        return go_to_twin(workspace, error);
    if (string_equal(call->text, "end"))
        return ranked_go(workspace, count - 1, error);
    if (parse_move(call->text, ranked_of(workspace)->place, count, &place))
        return ranked_go(workspace, place, error);
    if (!parse_size(call->text, &place))
        return fail_operands(error, "place");
    return place - 1 < count ? ranked_go(workspace, place - 1, error)
                             : FAIL_USAGE(error, "there is no place %zu; they go from 1 to %zu", place, count);
}

static bool act_method(Workspace *workspace, const Call *call, Error *error) {
    RankState *ranked = ranked_of(workspace);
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
    for (size_t k = 0; !typed->count && k < ranked_of(workspace)->count; k++)
        strings_add(choices, "%s", ranked_of(workspace)->orders[k].ranking->ranker->name);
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
    RankState *ranked = ranked_of(workspace);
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

static bool say_labelled(Workspace *workspace, bool taken_back, Error *error) {
    RankState *ranked = ranked_of(workspace);
    size_t position = workspace->state.position;
    Phrase label = shown(labelling_text(&ranked->labels, &workspace->session->task, position).text);
    workspace_say(workspace, MESSAGE_INFO, "Input %zu %s%s; %s in %s",
                  dataset_index(workspace->session->data, position), taken_back ? "has no typed label" : "is ",
                  taken_back ? "" : label.text, counted(label_table_count(&ranked->labels.typed), "label").text,
                  ranked->labels.path);
    bool moves_on = is_labelling(workspace) && !taken_back && ranked->place + 1 < ranked_data(ranked)->count;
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
        labelling_init(&ranked_of(workspace)->labels, workspace->session, error) &&
        labelling_set(&ranked_of(workspace)->labels, session, workspace->state.position, label, error);
    bool taken_back = isnan(*label);
    free(label);
    ranked_find_faults(ranked_of(workspace));
    return ok && say_labelled(workspace, taken_back, error);
}

static void complete_label(const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (typed->count || !workspace->session)
        return;
    strings_add_all(choices, &workspace->session->task.class_names);
    strings_add(choices, "none");
}

static bool act_labels(Workspace *workspace, const Call *call, Error *error) {
    Labelling *labels = &ranked_of(workspace)->labels;
    if (call->words.count > 1)
        return fail_operands(error, "labels");
    const char *path = call->words.count ? call->words.items[0] : labels->path;
    bool ok = (!call->words.count || file_check_writable(path, error)) &&
              labelling_init(&ranked_of(workspace)->labels, workspace->session, error) &&
              labelling_open(labels, workspace->session, path, error);
    ranked_find_faults(ranked_of(workspace));
    if (ok)
        workspace_say(workspace, MESSAGE_INFO, "Labels go to %s, which has %s", labels->path,
                      counted(label_table_count(&labels->typed), "label").text);
    return ok;
}

static bool act_labelling(Workspace *workspace, const Call *call, Error *error) {
    RankState *ranked = ranked_of(workspace);
    size_t wanted = choice_index("off|on", call->text);
    if (wanted == NOT_FOUND)
        return fail_operands(error, "labelling");
    if (!check_ranked(workspace, error) || (wanted && !act_labels(workspace, &(Call){""}, error)))
        return false;
    if (wanted != is_labelling(workspace))
        state_set_value(&workspace->state, &rank_feature,
                        wanted ? duplicate(&(Undoable){.references = 1}, 1, sizeof(Undoable)) : NULL);
    if (!wanted) {
        workspace_say(workspace, MESSAGE_INFO, "Labelling is over: the digits switch views again.");
        return true;
    }
    workspace_set_view(workspace, "rank");
    // From the top, labelling resumes where it stopped.
    size_t place = ranked->place ? NOT_FOUND : first_unlabelled(ranked);
    return ranked_go(workspace, place == NOT_FOUND ? ranked->place : place, error);
}

static const Command commands[] = {
    {"place", "N|+N|-N|end|fault|twin", "move in the ranking, or to the input that held this one back",
     NEEDS_MODEL | UNDOABLE, act_place},
    {"method", "NAME|next|previous", "show the order of another method that has ranked", NEEDS_MODEL, act_method,
     complete_method},
    {"budget", "N|N%|up|down", "set how many inputs there is time to label", NEEDS_MODEL, act_budget},
    {"label", "CLASS|VALUE|none", "label this input, and write that to the labels file", NEEDS_MODEL | NEEDS_DATA,
     act_label, complete_label},
    {"labels", "[FILE]", "name the labels file, and resume from it", NEEDS_MODEL | NEEDS_DATA, act_labels},
    {"labelling", "on|off", "make the digits label inputs in the Rank view", NEEDS_MODEL | UNDOABLE, act_labelling},
    {0},
};

// Those that a method finds within the budget, or NaN before it has ranked. Alone, all that are known.
static bool count_faults(const RankState *ranked, const char **text, Value *value, Error *error) {
    if (!take_word(text, "("))
        return give_number(value, ranked->count ? (double)ranked->faults.total : NAN);
    *text += strspn(*text, " ");
    size_t length = strcspn(*text, " )");
    Phrase name = phrase("%.*s", (int)length, *text);
    *text += length;
    if (!ranker_find(name.text, error))
        return false;
    if (!take_word(text, ")"))
        return FAIL_USAGE(error, "faults takes one method, as in faults(gini)");
    size_t index = ranked_find(ranked, name.text);
    if (index == NOT_FOUND)
        return give_number(value, NAN);
    return give_number(
        value, (double)detection_of(&ranked->faults, ranked->orders[index].ranking->order, ranked->budget).faults);
}

static bool read_term(Workspace *workspace, UNUSED Place place, const char **text, Value *value, Error *error) {
    return !take_word(text, "faults") || count_faults(ranked_of(workspace), text, value, error);
}

static void term_words(Strings *words) {
    strings_add(words, "faults");
}

static double place_term(Workspace *workspace) {
    return ranked_of(workspace)->count ? (double)ranked_of(workspace)->place + 1 : NAN;
}

static double budget_term(Workspace *workspace) {
    return ranked_of(workspace)->count ? (double)ranked_of(workspace)->budget : NAN;
}

static const Term terms[] = {{"place", place_term}, {"budget", budget_term}, {0}};

static bool check_labels_saved(Workspace *workspace, Error *error) {
    size_t at_risk = labelling_at_risk(&ranked_of(workspace)->labels, workspace->session);
    return !at_risk || FAIL(error, "%s would be lost; save with: labels FILE, or leave with: quit!",
                            counted(at_risk, "label").text);
}

static bool save_labels(Workspace *workspace, Error *error) {
    return labelling_finish(&ranked_of(workspace)->labels, workspace->session, error);
}

static const Setting settings[] = {
    {"rank.side", SETTING_CHOICE, "auto", "in a narrow Rank view, the fault curves or the input's detail",
     "auto|other"},
    {0},
};

static const Binding keys[] = {{"5", "view rank"}, {"r", "rank"}, {0}};

static void refresh(Workspace *workspace) {
    ranked_refresh(workspace);
    rank_for_view(workspace);
}

const Feature rank_feature = {
    .commands = {rank_commands, commands},
    .views = {&rank_view},
    .settings = settings,
    .keys = keys,
    .terms = terms,
    .read_term = read_term,
    .term_words = term_words,
    .state_size = sizeof(RankState),
    .free_state = ranked_free,
    .refresh = refresh,
    .check_saved = check_labels_saved,
    .before_exit = save_labels,
};
