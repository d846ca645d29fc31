// The operators: each turns a spec into new weights or an intervention.
#include "rnnscope/base/memory.h"
#include "rnnscope/base/random.h"
#include "rnnscope/methods/mutant.h"

#include <math.h>

typedef struct {
    const Model *model;
    Mutant *mutant;
    Random random;
    size_t steps; // of the site, if it is recurrent
    Site *sites;  // those that targets are picked from
    size_t site_count;
} MutantBuilder;

static const Layer *layer_of(const MutantBuilder *builder, Site site) {
    return &builder->model->layers[site.layer];
}

static const Tensor *tensor_of(const Model *model, Site site, WeightKind kind) {
    return &model->layers[site.layer].directions[site.direction].weights[kind];
}

static size_t size_of(const Tensor *tensor) {
    return tensor->values && !tensor->absent ? tensor->rows * tensor->columns : 0;
}

static void change(MutantBuilder *builder, Site site, WeightKind kind, size_t index, float value) {
    if (tensor_of(builder->model, site, kind)->values[index] != value)
        APPEND(builder->mutant->changes, builder->mutant->change_count, (WeightChange){site, kind, index, value});
}

// The ratio of 0..count, and at least one, in increasing order (Floyd's sampling). The caller frees them.
static size_t *pick(MutantBuilder *builder, size_t count, size_t *picked) {
    *picked = CLAMP((size_t)(builder->mutant->spec.ratio * (double)count), MIN(count, 1), count);
    bool *taken = NEW(bool, count);
    for (size_t top = count - *picked; top < count; top++) {
        size_t drawn = random_below(&builder->random, top + 1);
        taken[taken[drawn] ? top : drawn] = true;
    }
    size_t *picks = NEW(size_t, *picked);
    for (size_t k = 0, found = 0; k < count; k++)
        if (taken[k])
            picks[found++] = k;
    free(taken);
    return picks;
}

static float fuzzed(MutantBuilder *builder, float value, double deviation) {
    return (float)(value * (1 + deviation * random_normal(&builder->random)));
}

static void gaussian_fuzz(MutantBuilder *builder) {
    size_t total = 0, count, next = 0, start = 0;
    for (size_t k = 0; k < 2 * builder->site_count; k++)
        total += size_of(tensor_of(builder->model, builder->sites[k / 2], k % 2 ? WEIGHT_RECURRENT : WEIGHT_KERNEL));
    size_t *picks = pick(builder, total, &count);
    for (size_t k = 0; k < 2 * builder->site_count; k++) {
        WeightKind kind = k % 2 ? WEIGHT_RECURRENT : WEIGHT_KERNEL;
        const Tensor *tensor = tensor_of(builder->model, builder->sites[k / 2], kind);
        for (; next < count && picks[next] < start + size_of(tensor); next++)
            change(builder, builder->sites[k / 2], kind, picks[next] - start,
                   fuzzed(builder, tensor->values[picks[next] - start], 0.5));
        start += size_of(tensor);
    }
    free(picks);
}

static bool is_candidate(const Layer *layer, WeightKind kind, size_t gate) {
    return layer_gates(layer) == 1 || kind == WEIGHT_CANDIDATE_BIAS || gate == 2;
}

// One column of one tensor: the weights of one gate into one neuron. `from` is the neuron whose weights it takes.
static void change_column(MutantBuilder *builder, Site site, WeightKind kind, size_t gate, size_t unit, size_t from) {
    const Layer *layer = layer_of(builder, site);
    const Tensor *tensor = tensor_of(builder->model, site, kind);
    MutationId id = builder->mutant->spec.id;
    size_t *order = NEW(size_t, tensor->rows);
    if (id == MUTATE_WS)
        random_permutation(&builder->random, order, tensor->rows);
    float factor = id == MUTATE_NEB ? 0.0F : id == MUTATE_NAI && is_candidate(layer, kind, gate) ? -1.0F : 1.0F;
    for (size_t row = 0; row < tensor->rows; row++)
        change(builder, site, kind, row * tensor->columns + gate * layer->units + unit,
               factor *
                   tensor->values[(id == MUTATE_WS ? order[row] : row) * tensor->columns + gate * layer->units + from]);
    free(order);
}

static void change_neuron(MutantBuilder *builder, Site site, size_t unit, size_t from) {
    for (WeightKind kind = 0; kind < WEIGHT_KINDS; kind++) {
        const Tensor *tensor = tensor_of(builder->model, site, kind);
        for (size_t gate = 0; size_of(tensor) && gate * layer_of(builder, site)->units < tensor->columns; gate++)
            change_column(builder, site, kind, gate, unit, from);
    }
}

static void change_neurons_of(MutantBuilder *builder, Site site, const size_t *units, size_t count) {
    size_t width = layer_of(builder, site)->units, *from = NEW(size_t, width);
    bool switching = builder->mutant->spec.id == MUTATE_NS && width > 1;
    for (size_t unit = 0; unit < width; unit++)
        from[unit] = unit;
    for (size_t k = 0; k < count; k++) {
        size_t other = switching ? (units[k] + 1 + random_below(&builder->random, width - 1)) % width : units[k],
               own = from[units[k]];
        from[units[k]] = from[other];
        from[other] = own;
        if (!switching)
            change_neuron(builder, site, units[k], units[k]);
    }
    for (size_t unit = 0; unit < width; unit++)
        if (from[unit] != unit)
            change_neuron(builder, site, unit, from[unit]);
    free(from);
}

static void change_neurons(MutantBuilder *builder) {
    MutantSpec *spec = &builder->mutant->spec;
    if (spec->unit != NOT_FOUND) {
        change_neurons_of(builder, spec->site, &spec->unit, 1);
        return;
    }
    size_t total = 0, count;
    for (size_t k = 0; k < builder->site_count; k++)
        total += layer_of(builder, builder->sites[k])->units;
    size_t *picks = pick(builder, total, &count);
    for (size_t k = 0, next = 0, start = 0; k < builder->site_count;
         start += layer_of(builder, builder->sites[k++])->units) {
        size_t first = next;
        for (; next < count && picks[next] < start + layer_of(builder, builder->sites[k])->units; next++)
            picks[next] -= start;
        change_neurons_of(builder, builder->sites[k], picks + first, next - first);
    }
    free(picks);
}

// The ratio of one gate's W, of its U and of its b.
static void change_gate_weights(MutantBuilder *builder) {
    MutantSpec spec = builder->mutant->spec;
    const Layer *layer = layer_of(builder, spec.site);
    size_t gate = random_below(&builder->random, layer_gates(layer)), count;
    for (WeightKind kind = 0; kind <= WEIGHT_BIAS; kind++) {
        const Tensor *tensor = tensor_of(builder->model, spec.site, kind);
        size_t *picks = pick(builder, size_of(tensor) / layer_gates(layer), &count);
        for (size_t k = 0; k < count; k++) {
            size_t index = picks[k] / layer->units * tensor->columns + gate * layer->units + picks[k] % layer->units;
            float weight = tensor->values[index];
            change(builder, spec.site, kind, index,
                   spec.id == MUTATE_WGF   ? fuzzed(builder, weight, 0.1)
                   : spec.id == MUTATE_WPR ? nearbyintf(weight * 10) / 10
                                           : (float)((weight > 0) - (weight < 0)));
        }
        free(picks);
    }
}

static size_t rnn_of(const Model *model, Site site) {
    return model_rnn_at(model, site.layer, site.direction);
}

// The k-th step that the site reads.
static size_t step_read(const MutantBuilder *builder, size_t k) {
    Site site = builder->mutant->spec.site;
    return layer_of(builder, site)->directions[site.direction].reads_backwards ? builder->steps - 1 - k : k;
}

static void change_gate(MutantBuilder *builder) {
    Mutant *mutant = builder->mutant;
    MutationId id = mutant->spec.id;
    const Layer *layer = layer_of(builder, mutant->spec.site);
    Signal gate =
        (layer->kind == LAYER_LSTM ? SIGNAL_I : SIGNAL_Z) + (Signal)random_below(&builder->random, layer_gates(layer));
    size_t step = mutation_is_dynamic(id) ? random_below(&builder->random, builder->steps) : EVERY;
    mutant->intervention = (Intervention){rnn_of(builder->model, mutant->spec.site), gate, step, EVERY, EVERY};
    if (id == MUTATE_SGPR || id == MUTATE_DGPR) {
        mutant->intervention.change = CHANGE_ROUND;
        mutant->intervention.value = 2;
    } else if (id != MUTATE_DGC) {
        mutant->factors = NEW(float, builder->steps);
        for (size_t k = 0; k < builder->steps; k++)
            mutant->factors[k] = fuzzed(builder, 1, 1);
        mutant->intervention.change = CHANGE_SCALE;
        mutant->intervention.values = mutant->factors;
    }
    mutant->first_step = step == EVERY ? 0 : step;
}

// After `done` steps, from 1 to T − 1; sr puts back the state as it was after half as many.
static void change_state(MutantBuilder *builder) {
    Mutant *mutant = builder->mutant;
    MutationId id = mutant->spec.id;
    size_t done = 1 + random_below(&builder->random, builder->steps - 1);
    Intervention *change = &mutant->intervention;
    *change = (Intervention){rnn_of(builder->model, mutant->spec.site),
                             layer_memory(layer_of(builder, mutant->spec.site)),
                             step_read(builder, done - 1),
                             EVERY,
                             EVERY,
                             .next_step_only = true};
    if (id == MUTATE_SR && done / 2 > 0) {
        change->change = CHANGE_RESTORE;
        change->source_step = step_read(builder, done / 2 - 1);
    } else if (id == MUTATE_SGF || id == MUTATE_SPR) {
        change->change = id == MUTATE_SGF ? CHANGE_SCALE : CHANGE_ROUND;
        change->value = id == MUTATE_SGF ? fuzzed(builder, 1, 1) : 10;
    }
    mutant->first_step = step_read(builder, done);
}

static const struct {
    const char *name, *help;
    void (*make)(MutantBuilder *builder);
} mutations[MUTATIONS] = {
    [MUTATE_GF] = {"gf", "fuzz weights", gaussian_fuzz},
    [MUTATE_WS] = {"ws", "shuffle a neuron's weights", change_neurons},
    [MUTATE_NEB] = {"neb", "block a neuron", change_neurons},
    [MUTATE_NAI] = {"nai", "invert a neuron", change_neurons},
    [MUTATE_NS] = {"ns", "switch two neurons", change_neurons},
    [MUTATE_WGF] = {"wgf", "fuzz a gate's weights", change_gate_weights},
    [MUTATE_WPR] = {"wpr", "round a gate's weights", change_gate_weights},
    [MUTATE_WQ] = {"wq", "set a gate's weights to ±1", change_gate_weights},
    [MUTATE_SGGF] = {"sggf", "fuzz a gate at every step", change_gate},
    [MUTATE_SGPR] = {"sgpr", "round a gate at every step", change_gate},
    [MUTATE_SSC] = {"ssc", "clear the state", change_state},
    [MUTATE_SR] = {"sr", "put an earlier state back", change_state},
    [MUTATE_SGF] = {"sgf", "fuzz the state", change_state},
    [MUTATE_SPR] = {"spr", "round the state", change_state},
    [MUTATE_DGC] = {"dgc", "clear a gate", change_gate},
    [MUTATE_DGGF] = {"dggf", "fuzz a gate", change_gate},
    [MUTATE_DGPR] = {"dgpr", "round a gate", change_gate},
};

const char *mutation_name(MutationId id) {
    return mutations[id].name;
}

const char *mutation_help(MutationId id) {
    return mutations[id].help;
}

MutationId mutation_named(const char *name) {
    MutationId id = 0;
    while (id < MUTATIONS && !string_equal(mutations[id].name, name))
        id++;
    return id;
}

static size_t steps_at(const Model *model, size_t layer, size_t steps) {
    Shape shapes[MAX_LAYERS + 1];
    Error ignored;
    return model_shapes(model, steps, shapes, &ignored) ? shapes[model->layers[layer].from[0]].steps : 0;
}

// Weights that layers share are mutated at the first of them.
static bool reaches_output(MutationId id, const Model *model, size_t index) {
    for (size_t l = index; l < model->layer_count; l++)
        if ((id <= MUTATE_WQ ? layer_owner(model, l) : l) == index && layer_feeds_output(model, l))
            return true;
    return false;
}

static bool suits_layer(MutationId id, const Model *model, size_t index, size_t steps) {
    const Layer *layer = &model->layers[index];
    if (!reaches_output(id, model, index))
        return false;
    if (id <= MUTATE_NS)
        return (layer_is_recurrent(layer) || layer->kind == LAYER_DENSE) && (id != MUTATE_NS || layer->units > 1);
    if (mutations[id].make == change_gate)
        return layer_gates(layer) > 1;
    return layer_is_recurrent(layer) && (mutations[id].make != change_state || steps_at(model, index, steps) > 1);
}

bool mutation_suits(MutationId id, const Model *model, Site site, size_t steps) {
    for (size_t layer = 0; layer < model->layer_count; layer++)
        if ((site.layer == NOT_FOUND || site.layer == layer) && suits_layer(id, model, layer, steps))
            return true;
    return false;
}

// With a stream of its own, so that naming the site that was drawn gives the same mutant.
static Site draw_site(const MutantBuilder *builder) {
    Random random = random_stream(builder->mutant->spec.key, MUTATIONS + (uint64_t)builder->mutant->spec.id);
    size_t neurons = 0, k = 0;
    for (size_t each = 0; each < builder->site_count; each++)
        neurons += layer_of(builder, builder->sites[each])->units;
    for (size_t drawn = random_below(&random, neurons);
         k + 1 < builder->site_count && drawn >= layer_of(builder, builder->sites[k])->units; k++)
        drawn -= layer_of(builder, builder->sites[k])->units;
    return builder->sites[k];
}

Mutant mutant_new(const Model *model, MutantSpec spec, size_t steps) {
    spec.spread = spec.spread && spec.id <= MUTATE_NS && spec.site.layer == NOT_FOUND;
    Mutant mutant = {spec, .intervention = {.rnn = NOT_FOUND}};
    MutantBuilder builder = {model, &mutant, random_stream(spec.key, spec.id),
                             .sites = NEW(Site, 2 * model->layer_count)};
    for (size_t layer = 0; layer < model->layer_count; layer++)
        for (size_t d = 0; suits_layer(spec.id, model, layer, steps) && d < model->layers[layer].direction_count; d++)
            builder.sites[builder.site_count++] = (Site){layer, d};
    if (!spec.spread) {
        builder.sites[0] = mutant.spec.site = spec.site.layer == NOT_FOUND ? draw_site(&builder) : spec.site;
        builder.site_count = 1;
    }
    builder.steps = steps_at(model, builder.sites[0].layer, steps);
    mutations[spec.id].make(&builder);
    mutant.first_layer = mutant.change_count ? mutant.changes[0].site.layer : builder.sites[0].layer;
    free(builder.sites);
    return mutant;
}
