// The list of operator tables, and what operators know of the data.
#include "methods/generate/tokens.h"
#include "methods/generate/value_block.h"
#include "rnnscope/base/memory.h"

// Two operators may share a name if they suit different data.
static const InputOperator *const tables[] = {number_operators, image_operators, token_operators};

bool domain_init(Domain *domain, const Engine *engine, const Task *task, const Dataset *data, const Dataset *reference,
                 const char *synonyms, Strings *assumptions, Error *error) {
    *domain = (Domain){engine, task, data};
    if (data->kind == DATA_WORDS || data->kind == DATA_IDS) {
        domain->synonyms = synonyms_open(domain, synonyms, assumptions, error);
        return domain->synonyms != NULL;
    }
    if (synonyms)
        return FAIL_USAGE(error, "--synonyms is for words, which these inputs are not; leave it out");
    if (data->kind > DATA_IMAGE)
        return data->kind != DATA_MOLECULES || molecules_check(data, assumptions, error);
    domain->range = value_range(data, reference);
    if (data->count == 1 && !reference)
        strings_add(assumptions, "changes stay within the range of this one input (--reference widens it)");
    return true;
}

void domain_free(Domain *domain) {
    synonyms_free(domain->synonyms);
    value_range_free(&domain->range);
    *domain = (Domain){0};
}

const InputOperator *operator_at(const Dataset *data, size_t index) {
    for (size_t table = 0; table < COUNT_OF(tables); table++)
        for (const InputOperator *row = tables[table]; row->name; row++)
            if ((row->kinds & 1U << data->kind) && index-- == 0)
                return row;
    return NULL;
}

static bool is_operator(const char *name) {
    for (size_t table = 0; table < COUNT_OF(tables); table++)
        for (const InputOperator *row = tables[table]; row->name; row++)
            if (string_equal(row->name, name))
                return true;
    return false;
}

Strings operator_names(const Dataset *data) {
    Strings names = {0};
    for (const InputOperator *row; (row = operator_at(data, names.count));)
        strings_add(&names, "%s", row->name);
    return names;
}

const InputOperator *operator_find(const Dataset *data, const char *name, Error *error) {
    static const char *const kinds[] = {
        [DATA_NUMBERS] = "numbers", [DATA_IMAGE] = "pictures",        [DATA_IDS] = "token ids",
        [DATA_WORDS] = "words",     [DATA_CHARACTERS] = "characters", [DATA_MOLECULES] = "molecules",
    };
    Strings names = operator_names(data);
    const InputOperator *found = operator_at(data, strings_find(&names, name));
    char *list = strings_join(&names, ", ");
    if (!found && is_operator(name))
        error_set(error, STATUS_USAGE, "%s does not suit %s; these do: %s", name, kinds[data->kind], list);
    else if (!found)
        error_set(error, STATUS_USAGE, "there is no operator '%.40s'; these suit %s: %s", name, kinds[data->kind],
                  list);
    free(list);
    strings_free(&names);
    return found;
}
