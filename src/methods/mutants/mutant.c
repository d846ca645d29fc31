// Naming mutants, and applying them.
#include "rnnscope/methods/mutant.h"

#include "rnnscope/base/memory.h"

#include <inttypes.h>

void mutant_free(Mutant *mutant) {
    free(mutant->changes);
    free(mutant->factors);
    *mutant = (Mutant){0};
}

const char *site_name(const Model *model, Site site) {
    if (site.layer == NOT_FOUND)
        return "*";
    const Layer *layer = &model->layers[site.layer];
    return layer_is_recurrent(layer) ? model->rnns[model_rnn_at(model, site.layer, site.direction)].name : layer->name;
}

bool site_named(const Model *model, const char *name, Site *site, Error *error) {
    Text names = {0};
    bool found = false;
    for (size_t l = 0; l < model->layer_count && !found; l++) {
        const Layer *layer = &model->layers[l];
        for (size_t d = 0;
             (layer_is_recurrent(layer) || layer->kind == LAYER_DENSE) && d < layer->direction_count && !found; d++) {
            *site = (Site){l, d};
            found = string_equal(name, site_name(model, *site)) || string_equal(name, layer->name);
            text_add(&names, "%s%s", names.length ? ", " : "", site_name(model, *site));
        }
    }
    if (!found)
        FAIL_USAGE(error, "no recurrent or dense layer is named '%s'; choose from %s", name, text_string(&names));
    text_free(&names);
    return found;
}

char *mutant_spec_name(const Model *model, MutantSpec spec) {
    Phrase rest = spec.unit != NOT_FOUND ? phrase("u%zu", spec.unit)
                  : spec.id <= MUTATE_WQ ? phrase("%" PRIu64 ":%.15g", spec.key, spec.ratio)
                                         : phrase("%" PRIu64, spec.key);
    return string_format("%s:%s:%s", mutation_name(spec.id), site_name(model, spec.site), rest.text);
}

// From both ends, since a layer's name may hold colons.
bool mutant_spec_named(const Model *model, const char *name, size_t steps, MutantSpec *spec, Error *error) {
    Strings parts = strings_split(name, ':');
    *spec = (MutantSpec){parts.count ? mutation_named(parts.items[0]) : MUTATIONS, ANY_SITE, .unit = NOT_FOUND};
    size_t end = parts.count, key = 0;
    bool ok = end >= 3 && spec->id != MUTATIONS;
    if (ok && parts.items[end - 1][0] == 'u')
        ok = spec->id >= MUTATE_WS && spec->id <= MUTATE_NS && parse_size(parts.items[--end] + 1, &spec->unit);
    else if (ok)
        ok = (spec->id > MUTATE_WQ ||
              (parse_number(parts.items[--end], &spec->ratio) && spec->ratio >= 0 && spec->ratio <= 1)) &&
             end >= 3 && parse_size(parts.items[--end], &key);
    spec->key = key;
    char *layer = ok ? strings_join(&(Strings){parts.items + 1, end - 1}, ":") : NULL;
    spec->spread = string_equal(layer, "*") && spec->unit == NOT_FOUND;
    ok =
        (ok || FAIL_USAGE(error, "'%s' is not a mutant's name, such as gf:LAYER:17:0.01, ssc:LAYER:17 or neb:LAYER:u42",
                          name)) &&
        (spec->spread || site_named(model, layer, &spec->site, error));
    if (ok && (!mutation_suits(spec->id, model, spec->site, steps) ||
               (spec->unit != NOT_FOUND && spec->unit >= model->layers[spec->site.layer].units)))
        ok = FAIL_USAGE(error, "%s does not fit layer %s", name, layer);
    free(layer);
    strings_free(&parts);
    return ok;
}

Phrase mutant_describe(const Model *model, const Mutant *mutant) {
    const Intervention *change = &mutant->intervention;
    const char *help = mutation_help(mutant->spec.id);
    if (change->rnn != NOT_FOUND)
        return phrase("%s (%s)%s", help, signal_info(change->signal)->name,
                      change->step == EVERY
                          ? ""
                          : phrase(" %s step %zu", change->next_step_only ? "after" : "at", change->step).text);
    size_t units = model->layers[mutant->first_layer].units,
           unit = mutant->change_count ? mutant->changes[0].index % units : 0;
    bool one_unit = mutant->change_count > 0;
    for (size_t k = 0; k < mutant->change_count; k++)
        one_unit = one_unit && mutant->changes[k].site.layer == mutant->first_layer &&
                   mutant->changes[k].index % units == unit;
    return phrase("%s: %s", help,
                  one_unit ? phrase("unit %zu", unit).text : counted(mutant->change_count, "weight").text);
}

static float *weight_at(const Model *model, const WeightChange *change) {
    return &model->layers[change->site.layer]
                .directions[change->site.direction]
                .weights[change->kind]
                .values[change->index];
}

void mutant_apply(const Mutant *mutant, Engine *engine) {
    for (size_t k = 0; k < mutant->change_count; k++) {
        const WeightChange *change = &mutant->changes[k];
        engine_set_weight(engine, change->site.layer, change->site.direction, change->kind, change->index,
                          change->value);
    }
}

void mutant_remove(const Mutant *mutant, Engine *engine) {
    for (size_t k = 0; k < mutant->change_count; k++) {
        const WeightChange *change = &mutant->changes[k];
        engine_set_weight(engine, change->site.layer, change->site.direction, change->kind, change->index,
                          *weight_at(engine_model(engine), change));
    }
}
