// Operators as the user names them.
#include "features/perturb/perturb.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/linalg/blas.h"

static bool perturbations_add(Perturbations *perturbations, const Dataset *data, const char *name, const char *text,
                              Error *error) {
    const InputOperator *row = operator_find(data, name, error);
    // An operator cannot say why it changed nothing, so what this one needs is checked here.
    if (!row || (string_equal(name, "gradient") && !blas_load(error)))
        return false;
    double strength = row->usual;
    if (text && (!parse_number(text, &strength) || strength < row->least || strength > row->most))
        return FAIL_USAGE(error, "the strength of %s is from %g to %g (%s), not '%s'", name, row->least, row->most,
                          row->strength_means, shown(text).text);
    perturbations->operators[perturbations->count] = row;
    perturbations->strengths[perturbations->count++] = strength;
    return true;
}

bool perturbations_parse(Perturbations *perturbations, const Dataset *data, const char *names, const char *strengths,
                         Error *error) {
    Strings list = strings_split(names, ','), amounts = strings_split(strengths ? strengths : "", ',');
    *perturbations = (Perturbations){0};
    bool ok = true;
    if (!list.count || list.count > MOST_OPERATORS)
        ok = FAIL_USAGE(error, "name from 1 to %d operators, with commas between", MOST_OPERATORS);
    else if (amounts.count > 1 && amounts.count != list.count)
        ok = FAIL_USAGE(error, "%zu strengths for %s; give one for all, or one for each", amounts.count,
                        counted(list.count, "operator").text);
    for (size_t k = 0; ok && k < list.count; k++)
        ok = perturbations_add(perturbations, data, list.items[k],
                               amounts.count ? amounts.items[k % amounts.count] : NULL, error);
    strings_free(&list);
    strings_free(&amounts);
    return ok;
}

bool perturbations_apply(const Perturbations *perturbations, const Domain *domain, Range span, Random random,
                         Sample *sample) {
    bool altered = false;
    for (size_t k = 0; k < perturbations->count; k++)
        altered = perturbations->operators[k]->apply(domain, (Strength){perturbations->strengths[k], span, &random},
                                                     sample) ||
                  altered;
    return altered;
}

char *perturbations_text(const Perturbations *perturbations) {
    Text text = {0};
    for (size_t k = 0; k < perturbations->count; k++) {
        const InputOperator *row = perturbations->operators[k];
        text_add(&text, "%s%s", k ? ", " : "", row->name);
        if (row->least < row->most)
            text_add(&text, " %g", perturbations->strengths[k]);
    }
    return text_take(&text);
}
