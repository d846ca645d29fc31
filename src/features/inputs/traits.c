#include "features/inputs/traits.h"

#include "app/session/filter.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/engine/batch.h"

enum { MOST_OF_A_KIND = 300, LEAST_USES = 5 };

// What the filters say of the inputs already.
typedef struct {
    bool columns[COLUMNS], words;
} Known;

static Known known_from(const InputTable *table, ContrastOptions options) {
    Known known = {0};
    bool *used = known.columns;
    for (size_t side = 0; side < 2; side++) {
        Filter *filter = options.filters[side] ? filter_read(options.filters[side], table, &(Error){0}) : NULL;
        for (InputColumn column = 0; filter && column < COLUMNS; column++)
            used[column] |= filter_uses(filter, column);
        known.words |= filter && filter_uses_words(filter);
        filter_free(filter);
    }
    used[COLUMN_CONFIDENCE] |= used[COLUMN_LOSS] || used[COLUMN_ERROR];
    used[COLUMN_WRONG] = used[COLUMN_ERROR] = used[COLUMN_WRONG] || used[COLUMN_ERROR] || used[COLUMN_LOSS] ||
                                              (used[COLUMN_LABEL] && used[COLUMN_PREDICTION]);
    return known;
}

static void add_columns(Traits *traits, const InputTable *table, const Known *known) {
    bool classes = table->task->kind == TASK_CLASSIFY;
    const InputColumn columns[] = {classes ? COLUMN_WRONG : COLUMN_ERROR, classes ? COLUMN_CONFIDENCE : COLUMN_LABEL,
                                   COLUMN_LENGTH, COLUMN_DECIDED};
    for (size_t k = 0; k < COUNT_OF(columns); k++)
        if (!known->columns[columns[k]] && column_check(table, columns[k], &(Error){0}))
            APPEND(traits->items, traits->count, (Trait){FAMILY_COLUMNS, columns[k]});
}

// Those of `count` that are used most.
static void add_commonest(Traits *traits, Family family, const double *uses, size_t count) {
    size_t *order = NEW(size_t, count);
    order_descending(uses, count, order);
    for (size_t k = 0; k < MIN(count, MOST_OF_A_KIND) && uses[order[k]] >= LEAST_USES; k++)
        APPEND(traits->items, traits->count, (Trait){family, order[k], true});
    free(order);
}

// A filter on the label and the prediction together may be for mistakes of any class, or for one kind of them.
static bool chose_by_class(const InputTable *table, const Known *known, const Dataset *set) {
    if (known->columns[COLUMN_LABEL] != known->columns[COLUMN_PREDICTION])
        return true;
    size_t k = 1;
    while (k < set->count && input_value(table, COLUMN_LABEL, whole_position(set, k)) ==
                                 input_value(table, COLUMN_LABEL, whole_position(set, 0)))
        k++;
    return known->columns[COLUMN_LABEL] && k == set->count;
}

static void add_classes(Traits *traits, const InputTable *table, const size_t *positions) {
    double *uses = NEW(double, table->task->classes);
    for (size_t k = 0; k < traits->inputs; k++)
        if (!isnan(input_value(table, COLUMN_LABEL, positions[k])))
            uses[(size_t)input_value(table, COLUMN_LABEL, positions[k])]++;
    add_commonest(traits, FAMILY_CLASSES, uses, table->task->classes);
    free(uses);
}

static void add_tokens(Traits *traits, const InputTable *table, const size_t *positions) {
    const Dataset *data = table->data;
    size_t vocabulary = model_vocabulary(engine_model(table->engine));
    double *uses = NEW(double, vocabulary);
    float *x = NEW(float, data->steps);
    for (size_t k = 0; k < traits->inputs; k++) {
        Range real = dataset_real_steps(data, positions[k]);
        dataset_read(data, positions[k], x);
        for (size_t step = real.begin; step < real.end; step++)
            if (x[step] >= 0 && x[step] < (float)vocabulary)
                uses[(size_t)x[step]]++;
    }
    add_commonest(traits, FAMILY_CONTENT, uses, vocabulary);
    free(x);
    free(uses);
}

typedef struct {
    const InputTable *table;
    const Session *session;
    const size_t *positions;
    size_t rnn;
    Traits *traits;
} Measuring;

static double content_of(const Measuring *measuring, Trait trait, const float *x, Range real) {
    size_t features = measuring->table->data->features;
    double sum = 0;
    for (size_t step = real.begin; step < real.end; step++)
        sum += trait.is_share ? (double)(x[step] == (float)trait.which) : x[step * features + trait.which];
    return trait.is_share
               ? (double)(sum > 0)
               : session_own_units(measuring->session, trait.which, (float)(sum / (double)(real.end - real.begin)));
}

static double column_of(const InputTable *table, Trait trait, size_t position) {
    double value = input_value(table, trait.is_share ? COLUMN_LABEL : (InputColumn)trait.which, position);
    if (trait.is_share)
        return isnan(value) ? NAN : (double)(value == (double)trait.which);
    return trait.which == COLUMN_WRONG ? value / table->rows[position].judged : value;
}

static void measure_block(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const Measuring *measuring = context;
    const Dataset *data = measuring->table->data;
    Traits *traits = measuring->traits;
    float *x = NEW(float, data->steps * data->features);
    for (size_t input = 0; input < run->count; input++) {
        size_t position = measuring->positions[first + input];
        Range real = dataset_real_steps(data, position), read = run_rnn_real(run, measuring->rnn, real);
        size_t last = rnn_direction(run->model, measuring->rnn)->reads_backwards ? read.begin : MAX(read.end, 1) - 1;
        const float *h =
            run_signal(run, measuring->rnn, SIGNAL_H, MIN(last, run_rnn_steps(run, measuring->rnn) - 1), input);
        dataset_read(data, position, x);
        for (size_t k = 0; k < traits->count; k++) {
            Trait trait = traits->items[k];
            traits->values[(first + input) * traits->count + k] =
                (float)(trait.family == FAMILY_UNITS     ? h[trait.which]
                        : trait.family == FAMILY_CONTENT ? content_of(measuring, trait, x, real)
                                                         : column_of(measuring->table, trait, position));
        }
    }
    free(x);
}

bool traits_measure(const InputTable *table, ContrastOptions options, const size_t *positions, size_t count,
                    Workers workers, Traits *traits, Error *error) {
    const Dataset *data = table->data;
    const Model *model = engine_model(table->engine);
    Known known = known_from(table, options);
    *traits = (Traits){.inputs = count};
    add_columns(traits, table, &known);
    if (has_confusion(table) && !chose_by_class(table, &known, options.set))
        add_classes(traits, table, positions);
    // A longer text has more of every word.
    if (model_vocabulary(model) && data->features == 1 && !known.words && !known.columns[COLUMN_LENGTH])
        add_tokens(traits, table, positions);
    for (size_t feature = 0; data->kind == DATA_NUMBERS && feature < MIN(data->features, MOST_OF_A_KIND); feature++)
        APPEND(traits->items, traits->count, (Trait){FAMILY_CONTENT, feature});
    for (size_t unit = 0; unit < rnn_layer(model, options.rnn)->units; unit++)
        APPEND(traits->items, traits->count, (Trait){FAMILY_UNITS, unit});
    traits->values = NEW(float, count * traits->count);
    Measuring measuring = {table, options.whole, positions, options.rnn, traits};
    BatchPass pass = {table->engine,
                      inputs_at(data, positions, count),
                      KEEP_RNN(options.rnn),
                      measure_block,
                      &measuring,
                      "comparing",
                      .stops_at_once = true};
    size_t done;
    return batch_pass_run(&pass, workers, &done, error);
}

void traits_free(Traits *traits) {
    free(traits->items);
    free(traits->values);
}

static Finding *column_finding(Findings *findings, InputColumn column, double own, double other) {
    bool more = own > other;
    switch (column) {
    case COLUMN_WRONG:
        return findings_add(findings, "The model is wrong %s often on them: %.3g%% against %.3g%%.",
                            more ? "more" : "less", 100 * own, 100 * other);
    case COLUMN_ERROR:
        return findings_add(findings, "The model misses them by %s: %.3g against %.3g.", more ? "more" : "less", own,
                            other);
    case COLUMN_CONFIDENCE:
        return findings_add(findings, "The model is %s sure of them: %.3g%% against %.3g%%.", more ? "more" : "less",
                            100 * own, 100 * other);
    case COLUMN_LENGTH:
        return findings_add(findings, "They are %s: %.3g steps against %.3g.", more ? "longer" : "shorter", own, other);
    case COLUMN_DECIDED:
        return findings_add(findings, "Its answer settles %s: at step %.3g against %.3g.", more ? "later" : "sooner",
                            own, other);
    default:
        return findings_add(findings, "Their true values are %s: %.4g against %.4g.", more ? "higher" : "lower", own,
                            other);
    }
}

Finding *trait_finding(Findings *findings, ContrastOptions options, Trait trait, const double means[2]) {
    const Session *session = options.whole;
    if (trait.family == FAMILY_COLUMNS)
        return column_finding(findings, (InputColumn)trait.which, means[0], means[1]);
    if (trait.family == FAMILY_CLASSES)
        return findings_add(findings, "More of them are labelled %s: %.0f%% against %.0f%%.",
                            shown(session->task.class_names.items[trait.which]).text, 100 * means[0], 100 * means[1]);
    if (trait.is_share) {
        const char *token = corpus_token_name(session->data, trait.which);
        return findings_add(findings, "More of them hold %s: %.0f%% against %.0f%%.",
                            (token ? phrase("'%.50s'", token_label(token).text) : phrase("id %zu", trait.which)).text,
                            100 * means[0], 100 * means[1]);
    }
    if (trait.family == FAMILY_CONTENT)
        return findings_add(findings, "They have a %s mean %s: %.4g against %.4g.",
                            means[0] > means[1] ? "higher" : "lower", session_feature_name(session, trait.which).text,
                            means[0], means[1]);
    Finding *finding = findings_add(findings, "Unit %zu of %s differs most: it ends at %.2f against %.2f.", trait.which,
                                    shown(session->model->rnns[options.rnn].name).text, means[0], means[1]);
    finding_shown_by(finding, "unit %zu; view step; goto end", trait.which);
    return finding;
}
