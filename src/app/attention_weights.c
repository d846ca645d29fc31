#include "app/attention_weights.h"

#include "app/workspace.h"
#include "rnnscope/base/memory.h"

#include <string.h>

size_t attention_query_at(const Trace *trace, size_t attention, Place place) {
    const Model *model = trace->model;
    size_t queries = run_attention_queries(trace->run, attention);
    if (queries == 1)
        return 0;
    bool along = value_axis(model, model->attentions[attention].layer + 1) == rnn_axis(model, place.rnn);
    return along && queries == trace_rnn_steps(trace, place.rnn) ? place.step : NOT_FOUND;
}

static bool read_indices(const Trace *trace, const Strings *words, Place place, Intervention *poke, Error *error) {
    size_t count = words->count, attentions = trace->model->attention_count;
    if (count == 3 && !parse_index(string_trim(words->items[0]), "attention", attentions, &poke->attention, error))
        return false;
    while (count == 1 && (poke->step = attention_query_at(trace, poke->attention, place)) == NOT_FOUND)
        if (++poke->attention == attentions)
            return FAIL_USAGE(error, "no query belongs to a step of %s; name one, as in attention[QUERY,STEP]",
                              trace->model->rnns[place.rnn].name);
    return (count == 1 || parse_index(string_trim(words->items[count - 2]), "query",
                                      run_attention_queries(trace->run, poke->attention), &poke->step, error)) &&
           parse_index(string_trim(words->items[count - 1]), "step", run_attention_steps(trace->run, poke->attention),
                       &poke->unit, error);
}

bool parse_attention_poke(const Trace *trace, const char *target, Place place, Intervention *poke, Error *error) {
    if (!trace->model->attention_count)
        return FAIL(error, "this model has no attention");
    *poke = (Intervention){NOT_FOUND, .input = EVERY, .change = CHANGE_ATTENTION};
    const char *open = strchr(target, '[');
    Strings words = {0};
    if (open && string_ends(target, "]"))
        words = strings_split(phrase("%.*s", (int)strlen(open) - 2, open + 1).text, ',');
    bool ok = words.count >= 1 && words.count <= 3
                  ? read_indices(trace, &words, place, poke, error)
                  : FAIL_USAGE(error, "name a weight as attention[STEP], attention[QUERY,STEP] or "
                                      "attention[WHICH,QUERY,STEP]");
    strings_free(&words);
    return ok;
}

Phrase attention_poke_target(const Intervention *poke) {
    return phrase("attention[%s%zu,%zu]", poke->attention ? phrase("%zu,", poke->attention).text : "", poke->step,
                  poke->unit);
}
