#include "methods/select/rankers.h"

#include "rnnscope/base/memory.h"

static const Ranker *const tables[] = {
    stability_rankers,      //
    deepvec_rankers,        //
    deepstate_rankers,      //
    output_rankers,         //
    dropout_rankers,        //
    ats_rankers,            //
    coverage_rankers,       //
    region_rankers,         //
    surprise_rankers,       //
    prima_rankers,          //
    testrank_rankers,       //
    representative_rankers, //
    fragility_rankers,      //
};

const Ranker *ranker_at(size_t index) {
    for (size_t table = 0; table < COUNT_OF(tables); table++)
        for (const Ranker *ranker = tables[table]; ranker->name; ranker++)
            if (index-- == 0)
                return ranker;
    return NULL;
}

// bench/topics/rankers.py fails if another method has a better mean TRC.
const Ranker *ranker_default_for(const Pool *pool, const char **why) {
    static const struct {
        const char *name, *why;
    } defaults[] = {
        {"stability", "it measured best on average for classes"},
        {"lsa", "it measured best on average for regression"},
        {"kscore1", "lsa measured better, but needs --reference"},
    };
    size_t row = pool->task->kind == TASK_CLASSIFY ? 0 : pool->reference ? 1 : 2;
    if (why)
        *why = defaults[row].why;
    return ranker_find(defaults[row].name, &(Error){0});
}

Strings ranker_names(void) {
    Strings names = {0};
    for (size_t index = 0; ranker_at(index); index++)
        strings_add(&names, "%s", ranker_at(index)->name);
    return names;
}

const Ranker *ranker_find(const char *name, Error *error) {
    Strings names = ranker_names();
    size_t index = strings_find(&names, name);
    if (index == NOT_FOUND) {
        char *known = strings_join(&names, ", ");
        const char *nearest = strings_nearest(&names, name);
        if (nearest)
            FAIL_USAGE(error, "there is no method '%s'; did you mean %s?", name, nearest);
        else
            FAIL_USAGE(error, "there is no method '%s'; choose from %s", name, known);
        free(known);
    }
    strings_free(&names);
    return index == NOT_FOUND ? NULL : ranker_at(index);
}

bool ranker_suits(const Ranker *ranker, const Pool *pool, Error *error) {
    const char *other = ranker_default_for(pool, NULL)->name;
    if (ranker_needs(ranker, RANK_NEEDS_CLASSES) && pool->task->kind != TASK_CLASSIFY)
        return FAIL_USAGE(error, "%s needs classes, and this model regresses; use %s", ranker->name, other);
    if (ranker_needs(ranker, RANK_NEEDS_REFERENCE) && !pool->reference)
        return FAIL_USAGE(error, "%s needs %s inputs like those the model was trained on; give --reference FILE",
                          ranker->name, ranker_needs(ranker, RANK_NEEDS_LABELLED_REFERENCE) ? "labelled" : "some");
    if (ranker_needs(ranker, RANK_NEEDS_LABELLED_REFERENCE) &&
        dataset_labelled(pool->reference) < pool->reference->count)
        return FAIL_USAGE(error, "%s needs the labels of the reference; give --reference-labels", ranker->name);
    if (ranker->most_classes && pool->task->classes > ranker->most_classes)
        return FAIL_USAGE(error, "%s is quadratic in the classes and takes at most %zu, and the model has %s; use %s",
                          ranker->name, ranker->most_classes, with_commas(pool->task->classes).text, other);
    if (ranker->limit && pool->data->count > ranker->limit)
        return FAIL_USAGE(error, "%s is quadratic and takes at most %s inputs, and the pool has %s; use %s, or --range",
                          ranker->name, with_commas(ranker->limit).text, with_commas(pool->data->count).text, other);
    return true;
}
