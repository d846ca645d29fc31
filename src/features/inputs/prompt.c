#include "app/session/filter.h"
#include "app/stream.h"
#include "features/inputs/state.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static bool act_filter(Workspace *workspace, const Call *call, Error *error) {
    const char *now = working_filter(workspace);
    if (!call->words.count) {
        workspace_say(workspace, MESSAGE_INFO, "%s of %s: %s", with_commas(working_count(workspace)).text,
                      counted(workspace->session->data->count, "input").text, now ? now : "there is no filter");
        return true;
    }
    if (string_equal(call->text, "off"))
        return set_filter(workspace, NULL, error);
    bool narrows = string_starts(call->text, "and ");
    char *text = narrows && now ? string_format(strstr(now, " or ") ? "(%s) %s" : "%s %s", now, call->text)
                                : string_copy(call->text + (narrows ? strlen("and ") : 0));
    bool ok = set_filter(workspace, text, error);
    free(text);
    return ok;
}

static void complete_filter(const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (!inputs_of(workspace)->table)
        return;
    *choices = filter_words(inputs_of(workspace)->table);
    if (!typed->count)
        strings_add(choices, "off");
}

static bool act_against(Workspace *workspace, const Call *call, Error *error) {
    if (!call->words.count)
        return fail_operands(error, "against");
    if (!set_against(workspace, choice_index("rest|off", call->text) == NOT_FOUND ? call->text : NULL, error))
        return false;
    workspace_set_view(workspace, inputs_view.name);
    return true;
}

static bool act_sort(Workspace *workspace, const Call *call, Error *error) {
    InputsState *state = inputs_of(workspace);
    const WorkingSet *set = workspace->state.working_set;
    const char *text = string_equal(call->text, "off") ? "input"
                       : call->words.count             ? call->text
                                                       : column_name(chosen_column(state));
    InputColumn column;
    bool descending;
    if (!parse_sort(state->table, text, &column, &descending, error))
        return false;
    if (!call->words.count && column == (set ? set->sort : COLUMN_INPUT))
        descending = !set || !set->descending;
    if (column_is_listed(state->table, column) && !string_equal(call->text, "off"))
        state->column = column;
    return set_sort(workspace, column, descending, error);
}

static void complete_sort(const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (inputs_of(workspace)->table && typed->count < 2)
        *choices = typed->count ? strings_split("up|down", '|') : column_names(inputs_of(workspace)->table);
}

// The worst first. Where few or no answers are simply wrong, they are sorted and none is left out.
static bool act_mistakes(Workspace *workspace, UNUSED const Call *call, Error *error) {
    InputsState *state = inputs_of(workspace);
    workspace_set_view(workspace, inputs_view.name);
    const Task *task = state->table->task;
    state->in_matrix = false;
    state->column = COLUMNS;
    if (!state->table->labelled)
        return column_check(state->table, COLUMN_LOSS, error);
    if (task->kind == TASK_CLASSIFY && (task->rows == 1 || task->rows_side))
        return set_mistakes(workspace, error);
    return set_sort(workspace, chosen_column(state), true, error);
}

static bool open_row(Workspace *workspace) {
    const InputTable *table = inputs_of(workspace)->table;
    double worst = workspace_on_data(workspace) && table->task->answers_each_step
                       ? input_value(table, COLUMN_STEP, workspace->state.position)
                       : NAN;
    workspace_set_view(workspace, HOME_VIEW);
    workspace_set_step(workspace, worst < (double)workspace_steps(workspace)
                                      ? (size_t)worst
                                      : workspace_visible_steps(workspace).end - 1);
    return true;
}

static bool act_row(Workspace *workspace, const Call *call, Error *error) {
    size_t count = working_count(workspace), place = count, position;
    if (string_equal(call->text, "open"))
        return open_row(workspace);
    if (!working_move(workspace, call->text, &position)) {
        if (!string_equal(call->text, "end") && !parse_size(call->text, &place))
            return fail_operands(error, "row");
        if (place - 1 >= count)
            return FAIL_USAGE(error, "there is no row %zu; they go from 1 to %zu", place, count);
        position = working_position(workspace, place - 1);
    }
    inputs_of(workspace)->in_matrix = false;
    return workspace_go_to_input(workspace, position, error);
}

static bool act_column(Workspace *workspace, const Call *call, Error *error) {
    InputsState *state = inputs_of(workspace);
    InputColumn listed[COLUMNS];
    size_t count = 0, at = 0;
    for (size_t k = 0; k < COLUMNS; k++) {
        InputColumn column = column_at(state->table, k);
        at = column == chosen_column(state) ? count : at;
        if (column_is_listed(state->table, column))
            listed[count++] = column;
    }
    if (!parse_move(call->text, at, count, &at))
        return fail_operands(error, "column");
    state->column = listed[at];
    return true;
}

// A class as a filter reads it back.
static char *class_word(const Task *task, size_t class) {
    const char *name = task->class_names.items[class];
    bool plain = *name && !name[strspn(name, "0123456789")];
    if (strchr(name, '"') && strchr(name, '\''))
        return string_format("%zu", class);
    return string_format(plain ? "%s" : strchr(name, '"') ? "'%s'" : "\"%s\"", name);
}

static bool filter_cell(Workspace *workspace, Error *error) {
    InputsState *state = inputs_of(workspace);
    char *label = class_word(state->table->task, state->cell.label),
         *prediction = class_word(state->table->task, state->cell.prediction),
         *text = string_format("label == %s and prediction == %s", label, prediction);
    bool ok = set_filter(workspace, text, error);
    state->in_matrix = !ok;
    free(text);
    free(label);
    free(prediction);
    return ok;
}

static bool read_cell_class(const Task *task, const char *word, size_t *class, Error *error) {
    return parse_move(word, *class, task->classes, class) || parse_index(word, "class", task->classes, class, error);
}

static bool act_matrix(Workspace *workspace, const Call *call, Error *error) {
    InputsState *state = inputs_of(workspace);
    const Task *task = state->table->task;
    if (!has_confusion(state->table))
        return FAIL(error, "a confusion matrix needs labels, one class for each input, and %d classes at most",
                    MOST_TALLIED_CLASSES);
    if (string_equal(call->text, "filter"))
        return filter_cell(workspace, error);
    if (!call->words.count) {
        state->in_matrix = !state->in_matrix;
        if (!state->cell.label && !state->cell.prediction)
            state->cell = (Cell){state->all.commonest / task->classes, state->all.commonest % task->classes};
        return true;
    }
    Cell cell = state->cell;
    if (call->words.count != 2)
        return fail_operands(error, "matrix");
    if (!read_cell_class(task, call->words.items[0], &cell.label, error) ||
        !read_cell_class(task, call->words.items[1], &cell.prediction, error))
        return false;
    state->cell = cell;
    state->in_matrix = true;
    return strpbrk(call->text, "+-") || filter_cell(workspace, error);
}

enum { ON_DATA = NEEDS_MODEL | NEEDS_DATA };

static const Command commands[] = {
    {"inputs", "", "list the inputs with their answers, and say what sets a set of them apart",
     ON_DATA | DESCRIBES | CARRIES_STATE, .run = run_inputs, .options = inputs_options, .outputs = ".csv"},
    {"filter", "[[and] EXPRESSION|WORDS|off]", "work on only some inputs, as in: prediction != label and loss > 2",
     ON_DATA | UNDOABLE, act_filter, complete_filter},
    {"sort", "[COLUMN [up|down]|off]", "order the inputs; alone, by the chosen column, or the other way round",
     ON_DATA | UNDOABLE, act_sort, complete_sort},
    {"mistakes", "", "work on the inputs that the model gets wrong, the worst first", ON_DATA | UNDOABLE, act_mistakes},
    {"against", "EXPRESSION|rest", "hold the working set against other inputs", ON_DATA | UNDOABLE, act_against,
     complete_filter},
    {"row", "N|+N|-N|end|open", "move through the table of inputs, or step through this one", ON_DATA | UNDOABLE,
     act_row},
    {"column", "+N|-N", "choose the column to sort by", ON_DATA, act_column},
    {"matrix", "[LABEL PREDICTION|filter]", "move in the confusion matrix by +N or -N, or keep the inputs of a cell",
     ON_DATA | UNDOABLE, act_matrix},
    {0},
};

static void save_set(const Workspace *workspace, cJSON *bookmark) {
    const WorkingSet *set = workspace->state.working_set;
    cJSON *saved = set ? cJSON_AddObjectToObject(bookmark, "inputs") : NULL;
    if (set && set->filter)
        cJSON_AddStringToObject(saved, "filter", set->filter);
    if (set)
        cJSON_AddStringToObject(saved, "sort",
                                phrase("%s %s", column_name(set->sort), set->descending ? "down" : "up").text);
}

static bool restore_set(Workspace *workspace, const cJSON *bookmark, UNUSED Error *error) {
    InputsState *state = inputs_of(workspace);
    if (!json_get(bookmark, "inputs"))
        return true;
    cJSON_Delete(state->owed);
    state->owed = cJSON_Duplicate(json_get(bookmark, "inputs"), true);
    return true;
}

// The explorer keeps all of DATA, and takes --where as its first filter.
static void owe_where(Workspace *workspace, UNUSED Workspace *previous) {
    InputsState *state = inputs_of(workspace);
    const char *where = argument(&workspace->session->setup.options, "where");
    if (where && !state->owed)
        state->owed = cJSON_CreateString(where);
}

// Once the session is open, since it may take a job.
static bool apply_owed(Workspace *workspace, Error *error) {
    InputsState *state = inputs_of(workspace);
    cJSON *owed = state->owed;
    if (!owed || !state->table || workspace->job)
        return true;
    state->owed = NULL;
    InputColumn column;
    bool descending;
    bool ok = cJSON_IsString(owed)
                  ? set_filter(workspace, owed->valuestring, error) || FAIL_WITHIN(error, "--where")
                  : parse_sort(state->table, json_string(owed, "sort", "input"), &column, &descending, error) &&
                        set_restored(workspace, json_string(owed, "filter", NULL), column, descending, error);
    cJSON_Delete(owed);
    features_refresh(workspace);
    return ok;
}

static double inputs_term(Workspace *workspace) {
    return workspace->session->data ? (double)working_count(workspace) : 0;
}

static const Term terms[] = {{"inputs", inputs_term}, {0}};
static const Binding keys[] = {{"Q", "view inputs"},
                               {"&", "prompt filter"},
                               {"*", "filter off", .does = "drop the filter, and work on all the inputs"},
                               {0}};

// The way back to all the inputs, or else from the first screen to those that fail.
static const Binding *timely_key(const Workspace *workspace) {
    static const Binding all = {"*", "filter off", "unfilter"}, mistakes = {"x", "mistakes", "mistakes"};
    const InputTable *table = inputs_of(workspace)->table;
    if (working_filter(workspace))
        return &all;
    return table && table->labelled && string_equal(workspace->view, HOME_VIEW) ? &mistakes : NULL;
}

const Feature inputs_feature = {.commands = {commands},
                                .views = {&inputs_view},
                                .keys = keys,
                                .timely_key = timely_key,
                                .terms = terms,
                                .state_size = sizeof(InputsState),
                                .make_state = inputs_make_state,
                                .after_open = owe_where,
                                .save = save_set,
                                .restore = restore_set,
                                .after_command = apply_owed,
                                .free_state = inputs_free_state,
                                .refresh = inputs_refresh};
