#include "data/parts.h"
#include "data/text/corpus_parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/initial_state.h"
#include "rnnscope/data/suite.h"
#include "rnnscope/formats/array_file.h"

#include <string.h>

size_t sample_seed(SampleRef member) {
    const Dataset *data = member.source;
    return data->seeds        ? data->seeds[member.position]
           : data->is_derived ? NOT_FOUND
                              : dataset_index(data, member.position);
}

static bool all_have(const SampleRef *members, size_t count, bool texts) {
    for (size_t k = 0; k < count; k++)
        if (texts ? !corpus_text(members[k].source, members[k].position)
                  : !dataset_has_label(members[k].source, members[k].position) ||
                        members[k].source->label_width != members[0].source->label_width)
            return false;
    return true;
}

static bool write_texts(const char *path, const SampleRef *members, size_t count, const int32_t *types, Error *error) {
    if (!all_have(members, count, true))
        return FAIL_USAGE(error, "%s: only text and molecules can go to .csv; end the name with .npz", path);
    const Sides *sides = members[0].source->sides;
    for (size_t k = 0; sides && k < sides->count; k++)
        if (sides->items[k].values.bytes)
            return FAIL_USAGE(error, "%s: has no place for the input %s; end the name with .npz", path,
                              sides->items[k].name);
    Text csv = {0};
    text_add(&csv, "seed,text,adversarial%s\n", types ? ",type" : "");
    for (size_t k = 0; k < count; k++) {
        text_add(&csv, "%ld,", (long)sample_seed(members[k]));
        text_add_csv(&csv, corpus_text(members[k].source, members[k].position));
        text_add(&csv, ",%d%s\n", sample_is_adversarial(members[k]), types ? phrase(",%d", (int)types[k]).text : "");
    }
    bool ok = file_write(path, csv.bytes, csv.length, error);
    text_free(&csv);
    return ok;
}

static void add_names(cJSON *object, const char *key, const Strings *names) {
    if (names->count)
        cJSON_AddItemToObject(object, key,
                              cJSON_CreateStringArray((const char *const *)names->items, (int)names->count));
}

static size_t state_size(const SampleRef *members, size_t count) {
    size_t size = 0;
    for (size_t k = 0; k < count; k++)
        size = MAX(size, dataset_state_size(members[k].source));
    return size;
}

static bool carries_state(const SampleRef *members, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (dataset_carries_state(members[k].source))
            return true;
    return false;
}

// [count][size], with zeros for a member that has none.
static float *gather_states(const SampleRef *members, size_t count, size_t size) {
    float *states = NEW(float, count *size);
    for (size_t k = 0; k < count; k++)
        if (members[k].source->carried)
            members[k].source->carried->read(members[k].source, members[k].position, states + k * size);
    return states;
}

static char *describe(const SampleRef *members, size_t count, const Task *task, const cJSON *coverage) {
    const Dataset *first = members[0].source;
    cJSON *root = cJSON_CreateObject();
    cJSON_AddNumberToObject(root, SUITE_VERSION_KEY, SUITE_VERSION);
    if (first->kind <= DATA_IMAGE)
        cJSON_AddStringToObject(root, "kind", first->kind == DATA_IMAGE ? "image" : "numbers");
    cJSON_AddStringToObject(root, "task", task->kind == TASK_CLASSIFY ? "classify" : "regress");
    if (carries_state(members, count))
        cJSON_AddStringToObject(root, "state", "carry");
    add_names(root, "classes", &task->class_names);
    add_names(root, "features", &first->feature_names);
    if (task->kind == TASK_REGRESS) {
        cJSON_AddItemToObject(root, "output-scale", json_floats(task->scale, task->width));
        cJSON_AddItemToObject(root, "output-offset", json_floats(task->offset, task->width));
    }
    if (all_have(members, count, true)) {
        cJSON_AddBoolToObject(root, "pad-after", first->corpus->padding.pad_after);
        cJSON_AddBoolToObject(root, "cut-after", first->corpus->padding.cut_after);
        cJSON *texts = cJSON_AddArrayToObject(root, "texts");
        for (size_t k = 0; k < count; k++)
            cJSON_AddItemToArray(texts, cJSON_CreateString(corpus_text(members[k].source, members[k].position)));
    }
    if (coverage)
        cJSON_AddItemToObject(root, "coverage", cJSON_Duplicate(coverage, true));
    char *text = cJSON_PrintUnformatted(root);
    cJSON_Delete(root);
    return text;
}

// In place: both types take four bytes.
static void to_integers(float *values, size_t count) {
    for (size_t k = 0; k < count; k++) {
        int32_t whole = (int32_t)values[k];
        memcpy(&values[k], &whole, sizeof whole);
    }
}

// Part of each state, in memory of its own.
static Array cut_states(const float *states, size_t count, size_t size, size_t offset, Shape shape, bool ids) {
    size_t part = shape.steps * shape.width;
    float *values = NEW(float, count *part);
    for (size_t k = 0; k < count; k++)
        memcpy(values + k * part, states + k * size + offset, part * sizeof(float));
    to_integers(values, ids ? count * part : 0);
    bool has_steps = shape.is_sequence && !ids;
    return array_adopt(ids ? TYPE_I32 : TYPE_F32, values, has_steps ? 3 : 2,
                       (size_t[]){count, has_steps ? shape.steps : part, shape.width});
}

// The recurrent layers' states if they were carried, and each side input. `names` keeps the arrays' names.
static void add_states(NamedArray **arrays, size_t *used, Strings *names, const SampleRef *members, size_t count) {
    const Sides *sides = NULL;
    for (size_t k = 0; k < count && !sides; k++)
        sides = members[k].source->sides;
    size_t size = state_size(members, count);
    float *states = gather_states(members, count, size);
    if (carries_state(members, count))
        APPEND(*arrays, *used,
               (NamedArray){"state", cut_states(states, count, size, 0,
                                                (Shape){1, sides ? sides->items[0].offset : size}, false)});
    for (size_t k = 0; sides && size && k < sides->count; k++) {
        const SideInput *side = &sides->items[k];
        APPEND(names->items, names->count, suite_side_name(side->name));
        APPEND(*arrays, *used,
               (NamedArray){names->items[k],
                            cut_states(states, count, size, side->offset, side->shape, side->vocabulary)});
    }
    free(states);
}

bool suite_write(const char *path, const SampleRef *members, size_t count, const Task *task, const cJSON *coverage,
                 Error *error) {
    return suite_write_typed(path, members, count, task, coverage, NULL, error);
}

bool suite_write_typed(const char *path, const SampleRef *members, size_t count, const Task *task,
                       const cJSON *coverage, const int32_t *types, Error *error) {
    if (!count)
        return FAIL(error, "%s: the suite is empty, so nothing was written", path);
    if (path_has_extension(path, ".csv"))
        return write_texts(path, members, count, types, error);
    const Dataset *first = members[0].source;
    size_t size = first->steps * first->features, width = all_have(members, count, false) ? first->label_width : 0;
    float *x = allocate_checked(count, size * sizeof(float), error);
    if (!x)
        return false;
    float *y = NEW(float, count *width);
    int64_t *seeds = NEW(int64_t, count), *real = NEW(int64_t, 2 * count);
    uint8_t *adversarial = NEW(uint8_t, count);
    for (size_t k = 0; k < count; k++) {
        SampleRef member = members[k];
        Range steps = dataset_real_steps(member.source, member.position);
        dataset_read(member.source, member.position, x + k * size);
        if (width)
            memcpy(y + k * width, member.source->labels + member.position * width, width * sizeof(float));
        seeds[k] = (int64_t)sample_seed(member);
        adversarial[k] = sample_is_adversarial(member);
        real[2 * k] = (int64_t)steps.begin;
        real[2 * k + 1] = (int64_t)steps.end;
    }
    bool ids = first->kind >= DATA_IDS && first->features == 1,
         classes = task->kind == TASK_CLASSIFY && are_whole(y, count * width);
    to_integers(x, ids ? count * size : 0);
    to_integers(y, classes ? count * width : 0);
    char *description = describe(members, count, task, coverage);
    NamedArray always[] = {
        {"x", array_of(ids ? TYPE_I32 : TYPE_F32, x, ids ? 2 : 3, (size_t[]){count, first->steps, first->features})},
        {"seed", array_of(TYPE_I64, seeds, 1, &count)},
        {"adversarial", array_of(TYPE_BOOL, adversarial, 1, &count)},
        {"real", array_of(TYPE_I64, real, 2, (size_t[]){count, 2})},
        {SUITE_ENTRY, array_of(TYPE_U8, description, 1, (size_t[]){strlen(description)})},
        {"y", array_of(classes ? TYPE_I32 : TYPE_F32, y, width > 1 ? 2 : 1, (size_t[]){count, width})},
    };
    NamedArray *arrays = NULL;
    Strings names = {0};
    size_t used = 0;
    for (size_t k = 0; k < COUNT_OF(always) - !width; k++)
        APPEND(arrays, used, always[k]);
    add_states(&arrays, &used, &names, members, count);
    if (types)
        APPEND(arrays, used, (NamedArray){"type", array_of(TYPE_I32, types, 1, &count)});
    bool ok = npz_write(path, arrays, used, error);
    for (size_t k = 0; k < used; k++)
        array_free(&arrays[k].array);
    free(arrays);
    strings_free(&names);
    free(description);
    free(x);
    free(y);
    free(seeds);
    free(real);
    free(adversarial);
    return ok;
}

SampleRef *dataset_members(Dataset *data) {
    SampleRef *members = NEW(SampleRef, data->count);
    for (size_t k = 0; k < data->count; k++)
        members[k] = (SampleRef){data, k};
    return members;
}
