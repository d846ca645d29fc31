#include "features/rank/labelling.h"

#include "app/paths.h"
#include "rnnscope/base/memory.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t label_width(const Task *task) {
    return task->kind == TASK_CLASSIFY ? 1 : task->width;
}

// The file that --labels named if it is of this kind, or else one named after DATA.
static char *labelling_default_path(const Session *session) {
    const char *given = argument(&session->setup.options, "labels"), *data = session->setup.data;
    if (given && is_label_file(given))
        return string_copy(given);
    // The samples' folder is not the user's to write in.
    char *samples = data_path("samples");
    const char *name = !data || string_starts(data, samples) ? path_name(session->setup.name) : data;
    free(samples);
    return string_format("%.*s.labels.csv", (int)(strlen(name) - strlen(path_extension(name))), name);
}

static void merge_known(Labelling *labelling, const Session *session) {
    for (size_t position = 0; position < session->data->count; position++) {
        const float *typed = label_table_row(&labelling->typed, dataset_index(session->data, position));
        // A file that is being edited stands in the place of what --labels read from it.
        memcpy(label_table_row(&labelling->known, position),
               !isnan(*typed) || labelling->replaces_own ? typed : label_table_row(&labelling->own, position),
               labelling->known.width * sizeof *typed);
    }
    labelling->is_unshared = true;
}

static void read_own(LabelTable *own, const Task *task, const Dataset *data) {
    for (size_t position = 0; position < data->count; position++)
        for (size_t k = 0; k < own->width && dataset_has_label(data, position); k++)
            label_table_row(own, position)[k] =
                task->kind == TASK_CLASSIFY
                    ? (float)task_true_class(task, data, position, task_answer_row(task, data, position))
                    : task_true_value(task, data, position, task_answer_row(task, data, position), k);
}

bool labelling_init(Labelling *labelling, const Session *session, Error *error) {
    if (labelling->known.values)
        return true;
    size_t width = label_width(&session->task);
    if (!label_table_init(&labelling->typed, session->data->total, width, error) ||
        !label_table_init(&labelling->own, session->data->count, width, error) ||
        !label_table_init(&labelling->known, session->data->count, width, error)) {
        labelling_free(labelling);
        return false;
    }
    read_own(&labelling->own, &session->task, session->data);
    merge_known(labelling, session);
    return true;
}

void labelling_free(Labelling *labelling) {
    free(labelling->path);
    free(labelling->copy);
    free(labelling->unsaved);
    label_table_free(&labelling->typed);
    label_table_free(&labelling->own);
    label_table_free(&labelling->known);
    *labelling = (Labelling){0};
}

static bool check_table(const LabelTable *table, const Task *task, const char *path, Error *error) {
    if (table->width != label_width(task))
        return FAIL(error, "%s: has %s for an input, and this model needs %zu; name another with: labels FILE", path,
                    counted(table->width, "label").text, label_width(task));
    for (size_t input = 0; task->kind == TASK_CLASSIFY && input < table->total; input++) {
        float label = table->values[input];
        if (label < 0 || label >= (float)task->classes || !are_whole(&label, 1))
            return FAIL(error, "%s: input %zu has the label %g, and the classes are 0 to %zu; correct it", path, input,
                        label, task->classes - 1);
    }
    return true;
}

// The file as it is now, with the unsaved changes over it. So what another explorer has added is kept.
static bool read_beneath(Labelling *labelling, const Session *session, const char *path, Error *error) {
    LabelTable table;
    if (!file_exists(path))
        return true;
    if (!label_file_read(path, session->data->total, &table, error) ||
        !check_table(&table, &session->task, path, error)) {
        label_table_free(&table);
        return false;
    }
    for (const size_t *input = labelling->unsaved; input && input < labelling->unsaved + labelling->unsaved_count;
         input++)
        memcpy(label_table_row(&table, *input), label_table_row(&labelling->typed, *input),
               table.width * sizeof(float));
    label_table_free(&labelling->typed);
    labelling->typed = table;
    return true;
}

static bool save(Labelling *labelling, const Session *session, Error *error) {
    if (!label_file_write(labelling->path, &labelling->typed, &session->task.class_names, error))
        return false;
    free(labelling->unsaved);
    labelling->unsaved = NULL;
    labelling->unsaved_count = 0;
    if (labelling->copy && !string_equal(labelling->copy, labelling->path))
        unlink(labelling->copy);
    string_replace(&labelling->copy, NULL);
    return true;
}

// Under a name of its own, since the folder may be shared. Takes over `pattern`, which may be NULL.
static char *write_copy(const Labelling *labelling, const Session *session, char *pattern) {
    Error ignored;
    int descriptor = pattern && file_make_parents(pattern, &ignored) ? mkstemps(pattern, sizeof ".labels.csv" - 1) : -1;
    if (descriptor >= 0) {
        close(descriptor);
        if (label_file_write(pattern, &labelling->typed, &session->task.class_names, &ignored))
            return pattern;
        unlink(pattern);
    }
    free(pattern);
    return NULL;
}

// A copy outlives the explorer. The state folder is often on the disk that is full, so others are tried too.
static void rescue(Labelling *labelling, const Session *session) {
    const char *folders[] = {getenv("TMPDIR"), "/tmp", "/dev/shm"};
    char *copy = write_copy(labelling, session, state_path("rescued-XXXXXX.labels.csv"));
    for (size_t k = 0; !copy && k < COUNT_OF(folders); k++)
        if (folders[k] && *folders[k])
            copy = write_copy(labelling, session, string_format("%s/rnnscope-rescued-XXXXXX.labels.csv", folders[k]));
    labelling->copy_is_whole = copy != NULL;
    if (copy && labelling->copy)
        unlink(labelling->copy);
    if (copy)
        string_replace(&labelling->copy, copy);
    free(copy);
}

static bool update(Labelling *labelling, const Session *session, Error *error) {
    int lock = folder_lock(labelling->path);
    bool ok = read_beneath(labelling, session, labelling->path, error) && save(labelling, session, error);
    folder_unlock(lock);
    return ok;
}

// False when the file still lacks some labels. They are then in a copy, if one can be written.
static bool store(Labelling *labelling, const Session *session, Error *error) {
    bool ok = labelling->path ? update(labelling, session, error) : labelling_open(labelling, session, NULL, error);
    merge_known(labelling, session);
    if (!ok)
        rescue(labelling, session);
    return ok;
}

bool labelling_open(Labelling *labelling, const Session *session, const char *path, Error *error) {
    char *chosen = path ? string_copy(path) : labelling_default_path(session);
    bool is_new = !file_exists(chosen);
    if (!read_beneath(labelling, session, chosen, error)) {
        free(chosen);
        return false;
    }
    free(labelling->path);
    labelling->path = chosen;
    labelling->replaces_own |= string_equal(chosen, argument(&session->setup.options, "labels"));
    merge_known(labelling, session);
    bool has_more = labelling->unsaved_count || (is_new && label_table_count(&labelling->typed));
    return !has_more || update(labelling, session, error);
}

static bool parse_class(const Task *task, const char *word, float *label, Error *error) {
    size_t class = strings_find(&task->class_names, word);
    if (class == NOT_FOUND && *word == '#' && parse_size(word + 1, &class) && class >= task->classes)
        return FAIL_USAGE(error, "there is no class %s; they go from 0 to %zu", word + 1, task->classes - 1);
    *label = (float)class;
    return class != NOT_FOUND ||
           fail_unknown(error, "class", word, &task->class_names, "Tab lists them, and none takes a label back");
}

bool labelling_parse(const Task *task, const char *word, float *label, Error *error) {
    if (string_equal(word, "none") && strings_find(&task->class_names, word) == NOT_FOUND) {
        for (size_t k = 0; k < label_width(task); k++)
            label[k] = NAN;
        return true;
    }
    if (task->kind == TASK_CLASSIFY)
        return parse_class(task, word, label, error);
    Strings values = strings_split(word, ',');
    bool ok = values.count == task->width;
    for (size_t k = 0; ok && k < values.count; k++) {
        double value = 0;
        ok = parse_number(values.items[k], &value) && fabs(value) <= FLT_MAX;
        label[k] = ok ? (float)value : 0;
    }
    strings_free(&values);
    return ok || FAIL_USAGE(error, "this model regresses, so a label is %s%s; not '%.40s'",
                            counted(task->width, "number").text, task->width > 1 ? " with commas between" : "", word);
}

bool labelling_set(Labelling *labelling, const Session *session, size_t position, const float *label, Error *error) {
    size_t input = dataset_index(session->data, position);
    memcpy(label_table_row(&labelling->typed, input), label, labelling->typed.width * sizeof *label);
    APPEND(labelling->unsaved, labelling->unsaved_count, input);
    Error cause;
    if (store(labelling, session, &cause))
        return true;
    return labelling->copy_is_whole
               ? FAIL(error, "%s. Save elsewhere with: labels FILE. Meanwhile a copy is in %s", cause.message,
                      labelling->copy)
               : FAIL(error, "%s. The labels are held until you quit; save them with: labels FILE", cause.message);
}

size_t labelling_at_risk(Labelling *labelling, const Session *session) {
    bool safe = !labelling->unsaved_count || store(labelling, session, &(Error){0}) || labelling->copy_is_whole;
    return safe ? 0 : labelling->unsaved_count;
}

bool labelling_finish(Labelling *labelling, const Session *session, Error *error) {
    Error cause;
    if (!labelling->unsaved_count || store(labelling, session, &cause))
        return true;
    if (labelling->copy_is_whole)
        return FAIL(error, "%s. A copy of the labels is in %s", cause.message, labelling->copy);
    Text rows = {0};
    for (size_t k = 0; k < labelling->unsaved_count; k++) {
        const float *label = label_table_row(&labelling->typed, labelling->unsaved[k]);
        text_add(&rows, " %zu", labelling->unsaved[k]);
        for (size_t column = 0; column < labelling->typed.width; column++)
            text_add(&rows, ",%s", isnan(*label) ? "none" : phrase("%.9g", label[column]).text);
    }
    FAIL(error, "%s. No file holds %s, here as input,label:%s", cause.message,
         counted(labelling->unsaved_count, "label").text, text_string(&rows));
    text_free(&rows);
    return false;
}

Phrase labelling_text(const Labelling *labelling, const Task *task, size_t position) {
    float label = *label_table_row(&labelling->known, position);
    if (isnan(label))
        return (Phrase){""};
    return task->kind == TASK_CLASSIFY ? phrase("%s", task->class_names.items[(size_t)label]) : phrase("%.5g", label);
}
