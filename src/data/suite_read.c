// What a suite adds to the plain arrays that it is read as, and data sets made from others.
#include "data/parts.h"
#include "data/text/corpus_parts.h"
#include "formats/words.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/initial_state.h"
#include "rnnscope/data/suite.h"
#include "rnnscope/formats/array_file.h"

#include <string.h>

bool suite_read_description(const char *path, cJSON **description, Error *error) {
    Array array = {0};
    *description = NULL;
    if (!is_array_file(path))
        return true;
    if (!array_open_optional(path, SUITE_ENTRY, &array, error))
        return false;
    bool ok = !array.bytes || ((array.type == TYPE_U8 || FAIL(error, "is not bytes")) &&
                               (*description = json_parse((const char *)array.bytes, array_size(&array), error)) &&
                               json_check_version(*description, SUITE_VERSION_KEY, SUITE_VERSION, error));
    array_free(&array);
    return ok || FAIL_WITHIN(error, "%s: its entry '%s'", path, SUITE_ENTRY);
}

// `width` numbers for each input in range; the caller frees them.
static float *read_rows(const Dataset *data, const char *name, size_t width, Error *error) {
    Array array;
    if (!array_open(data->path, name, &array, error))
        return NULL;
    float *values = array_size(&array) == data->total * width ? NEW(float, data->count *width) : NULL;
    if (values)
        array_read(&array, data->first * width, data->count * width, values);
    else
        FAIL(error, "%s: its '%s' is %s, and x has %s; save the suite again", data->path, name,
             array_shape_text(&array).text, counted(data->total, "row").text);
    array_free(&array);
    return values;
}

static void take_names(const cJSON *list, Strings *names) {
    for (const cJSON *item = cJSON_IsArray(list) && !names->count ? list->child : NULL; item; item = item->next)
        strings_add(names, "%s", cJSON_IsString(item) ? item->valuestring : "");
}

// Only if this vocabulary reads them as the one that made the suite did.
static void take_texts(Dataset *data) {
    Corpus *corpus = data->corpus;
    size_t size = data->steps * data->features;
    take_names(json_get(data->stored, "texts"), &corpus->texts);
    corpus->padding = (PadOptions){data->steps, json_bool(data->stored, "pad-after", false),
                                   json_bool(data->stored, "cut-after", false)};
    float *stored = NEW(float, 2 * size), *encoded = stored + size;
    bool same = corpus->texts.count == data->total;
    for (size_t position = 0; same && position < data->count; position++) {
        dataset_read(data, position, stored);
        same = corpus_encode(data, corpus->texts.items[data->first + position], encoded, &(Range){0});
        for (size_t k = 0; same && k < size; k++)
            same = stored[k] == encoded[k];
    }
    free(stored);
    if (same)
        data->kind = corpus_kind(corpus);
    else
        strings_free(&corpus->texts);
}

static bool take_states(Dataset *data, Error *error) {
    Array array = {0};
    if (!array_open_optional(data->path, "state", &array, error))
        return false;
    size_t size = array.bytes ? MAX(array_size(&array) / data->total, 1) : 0;
    array_free(&array);
    float *states = size ? read_rows(data, "state", size, error) : NULL;
    if (!states)
        return !size;
    size_t whole = size + (data->sides ? data->sides->states.size - data->sides->items[0].offset : 0);
    float *joined = NEW(float, data->count *whole);
    for (size_t k = 0; k < data->count; k++) {
        memcpy(joined + k * whole, states + k * size, size * sizeof(float));
        float *given = dataset_state(data, k);
        if (given)
            memcpy(joined + k * whole + size, given + data->sides->items[0].offset, (whole - size) * sizeof(float));
        free(given);
    }
    free(states);
    dataset_store_states(data, joined, whole);
    return true;
}

char *suite_side_name(const char *name) {
    return string_format("%s%s",
                         words_include("x y seed adversarial real state type " SUITE_ENTRY, name) ? "side_" : "", name);
}

bool suite_attach(Dataset *data, Error *error) {
    float *seeds = read_rows(data, "seed", 1, error),
          *adversarial = seeds ? read_rows(data, "adversarial", 1, error) : NULL;
    float *real = adversarial ? read_rows(data, "real", 2, error) : NULL;
    bool ok = real != NULL;
    data->seeds = NEW(size_t, data->count);
    data->adversarial = NEW(bool, data->count);
    data->real = NEW(Range, data->count);
    for (size_t k = 0; ok && k < data->count; k++) {
        ok = (real[2 * k] >= 0 && real[2 * k] <= real[2 * k + 1] && real[2 * k + 1] <= (float)data->steps &&
              seeds[k] < 1e15F) ||
             FAIL(error, "%s: row %zu of 'real' or 'seed' is out of range; save the suite again", data->path,
                  data->first + k);
        data->seeds[k] = ok && seeds[k] >= 0 ? (size_t)seeds[k] : NOT_FOUND;
        data->adversarial[k] = adversarial[k] != 0;
        data->real[k] = ok ? (Range){(size_t)real[2 * k], (size_t)real[2 * k + 1]} : (Range){0};
    }
    take_names(json_get(data->stored, "classes"), &data->label_names);
    take_names(json_get(data->stored, "features"), &data->feature_names);
    if (data->feature_names.count != data->features)
        strings_free(&data->feature_names);
    if (ok && data->corpus)
        take_texts(data);
    free(seeds);
    free(adversarial);
    free(real);
    return ok && take_states(data, error);
}

bool is_suite_table(const Table *table) {
    char *header = strings_join(&table->header, ",");
    bool is = string_equal(header, "seed,text,adversarial") || string_equal(header, "seed,text,adversarial,type");
    free(header);
    return is;
}

bool suite_attach_table(Dataset *data, const Table *table, Error *error) {
    data->seeds = NEW(size_t, data->count);
    data->adversarial = NEW(bool, data->count);
    for (size_t k = 0; k < data->count; k++) {
        double adversarial;
        if (!table_number(table, data->first + k, SUITE_ADVERSARIAL_COLUMN, &adversarial, error))
            return false;
        data->adversarial[k] = adversarial != 0;
        if (!parse_size(table_cell(table, data->first + k, SUITE_SEED_COLUMN), &data->seeds[k]))
            data->seeds[k] = NOT_FOUND;
    }
    return true;
}

static void copy_corpus(Dataset *data, const Dataset *like, const Derived *derived) {
    Corpus *corpus = data->corpus = NEW(Corpus, 1);
    *corpus = (Corpus){tokenizer_retain(like->corpus->tokenizer), like->corpus->padding, like->corpus->id_limit};
    for (size_t k = 0; derived->texts && k < derived->count; k++)
        strings_add(&corpus->texts, "%s", derived->texts[k]);
}

Dataset *dataset_derive(const char *name, const Dataset *like, const Derived *derived) {
    size_t count = derived->count, width = like->label_width;
    Dataset *data = dataset_of_floats(name, like->kind, derived->x, count, like->steps, like->features);
    data->seeds = NEW(size_t, count);
    data->adversarial = derived->adversarial ? duplicate(derived->adversarial, count, sizeof(bool)) : NULL;
    data->real = duplicate(derived->real, count, sizeof(Range));
    data->sides = sides_retain(like->sides);
    data->masks = like->masks;
    data->mask_value = like->mask_value;
    bool labelled = like->labels != NULL;
    for (size_t k = 0; k < count; k++) {
        size_t origin = derived->origins[k];
        data->seeds[k] = origin == NOT_FOUND || (like->is_derived && !like->seeds) ? NOT_FOUND
                         : like->is_derived                                        ? like->seeds[origin]
                                                                                   : dataset_index(like, origin);

        labelled = labelled && origin != NOT_FOUND;
    }
    data->label_width = labelled ? width : 0;
    data->labels = labelled ? NEW(float, count *width) : NULL;
    for (size_t k = 0; labelled && k < count; k++)
        memcpy(data->labels + k * width, like->labels + derived->origins[k] * width, width * sizeof(float));
    strings_add_all(&data->label_names, &like->label_names);
    strings_add_all(&data->feature_names, &like->feature_names);
    if (like->corpus)
        copy_corpus(data, like, derived);
    return data;
}
