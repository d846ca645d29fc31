// Operators as the user names them.
#include "features/perturb/perturb.h"
#include "rnnscope/linalg/blas.h"

static bool operator_list_add(OperatorList *operators_given, const Dataset *data, const char *name, const char *text,
                              Error *error) {
    const InputOperator *row = operator_find(data, name, error);
    // An operator cannot say why it changed nothing, so what this one needs is checked here.
    if (!row || (string_equal(name, "gradient") && !blas_load(error)))
        return false;
    double strength = row->usual;
    if (text && (!parse_number(text, &strength) || strength < row->least || strength > row->most))
        return FAIL_USAGE(error, "the strength of %s is from %g to %g (%s), not '%s'", name, row->least, row->most,
                          row->strength_means, shown(text).text);
    operators_given->operators[operators_given->count] = row;
    operators_given->strengths[operators_given->count++] = strength;
    return true;
}

bool operator_list_parse(OperatorList *operators_given, const Dataset *data, const char *names, const char *strengths,
                         Error *error) {
    Strings list = strings_split(names, ','), amounts = strings_split(strengths ? strengths : "", ',');
    *operators_given = (OperatorList){0};
    bool ok = true;
    if (!list.count || list.count > MOST_OPERATORS)
        ok = FAIL_USAGE(error, "name from 1 to %d operators, with commas between", MOST_OPERATORS);
    else if (amounts.count > 1 && amounts.count != list.count)
        ok = FAIL_USAGE(error, "%zu strengths for %s; give one for all, or one for each", amounts.count,
                        counted(list.count, "operator").text);
    for (size_t k = 0; ok && k < list.count; k++)
        ok = operator_list_add(operators_given, data, list.items[k],
                               amounts.count ? amounts.items[k % amounts.count] : NULL, error);
    strings_free(&list);
    strings_free(&amounts);
    return ok;
}

bool operator_list_apply(const OperatorList *operators_given, const Domain *domain, Range span, Random random,
                         Sample *sample) {
    bool altered = false;
    for (size_t k = 0; k < operators_given->count; k++)
        altered = operators_given->operators[k]->apply(domain, (Strength){operators_given->strengths[k], span, &random},
                                                       sample) ||
                  altered;
    return altered;
}

char *operator_list_text(const OperatorList *operators_given) {
    Text text = {0};
    for (size_t k = 0; k < operators_given->count; k++) {
        const InputOperator *row = operators_given->operators[k];
        text_add(&text, "%s%s", k ? ", " : "", row->name);
        if (row->least < row->most)
            text_add(&text, " %g", operators_given->strengths[k]);
    }
    return text_take(&text);
}
