#include "methods/attribute/probe_states.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/base/random.h"
#include "rnnscope/linalg/ridge.h"
#include "rnnscope/methods/attribution.h"

#include <string.h>

enum {
    MOST_PARTS = 256,
    USUAL_SCORED = 1250,
    FITTED_FOR_EACH = 4,
    LEAST_FITTED = 2,
    MOST_CLASSES = 200,
    SHUFFLED_COLUMNS = 64,
    BYTES_FOR_PROBES = 128 << 20,
};
static const double PENALTY = 0.01, USUAL_MULTIPLY_ADDS = 6e10;

// A unit's sum of squares at one part, and how much of it the target accounts for.
typedef struct {
    double total, explained, by_chance;
} Variance;

typedef struct {
    Probe *probe;
    ProbeStates fit, scored;
    size_t classes; // 0 for values
    uint64_t seed;
    Progress *progress;
    Variance *variances; // [parts][units]
    Error *errors;       // one for each worker
} Probing;

// The inputs that count at one part.
typedef struct {
    Matrix h, targets, said;
} Rows;

static Rows rows_at(const ProbeStates *states, size_t part, size_t units) {
    size_t *kept = NEW(size_t, states->count), count = 0, width = states->width;
    for (size_t row = part * states->count; row < (part + 1) * states->count; row++)
        if (!isnan(states->targets[row * width]))
            kept[count++] = row;
    Rows rows = {matrix_gather((Matrix){states->h, 0, units, units}, kept, count),
                 matrix_gather((Matrix){states->targets, 0, width, width}, kept, count)};
    if (states->said)
        rows.said = matrix_gather((Matrix){states->said, 0, width, width}, kept, count);
    free(kept);
    return rows;
}

static void rows_free(Rows *rows) {
    free(rows->h.values);
    free(rows->targets.values);
    free(rows->said.values);
}

// A column for each of the commonest classes, which `ranked` lists. The others are never predicted.
static Matrix one_hot(Matrix labels, size_t classes, size_t *ranked) {
    double *counts = NEW(double, classes);
    for (size_t row = 0; row < labels.rows; row++)
        counts[(size_t)*matrix_row(labels, row)]++;
    order_descending(counts, classes, ranked);
    size_t columns = 0;
    while (columns < MIN(classes, MOST_CLASSES) && counts[ranked[columns]] > 0)
        columns++;
    Matrix hot = matrix_zeros(labels.rows, columns);
    for (size_t k = 0; k < labels.rows * columns; k++)
        hot.values[k] = ranked[k % columns] == (size_t)*matrix_row(labels, k / columns);
    free(counts);
    return hot;
}

// Accuracy, or R² over all the columns together. Answers with a stride of 0 are one answer for every row.
static float score_of(Matrix answers, Matrix truth, bool of_classes) {
    double missed = 0, spread = 0;
    for (size_t column = 0; column < truth.columns; column++) {
        double mean = 0;
        for (size_t row = 0; row < truth.rows; row++)
            mean += matrix_row(truth, row)[column];
        mean /= (double)truth.rows;
        for (size_t row = 0; row < truth.rows; row++) {
            double value = matrix_row(truth, row)[column], miss = matrix_row(answers, row)[column] - value;
            missed += of_classes ? miss != 0 : miss * miss;
            spread += of_classes ? 1 : (value - mean) * (value - mean);
        }
    }
    return spread > 0 ? (float)(1 - missed / spread) : NAN;
}

// From rows shaped like the regression's targets. For classes, `ranked` names the columns.
static float score_outputs(Matrix outputs, Matrix truth, const size_t *ranked) {
    if (!ranked)
        return score_of(outputs, truth, false);
    Matrix classes = matrix_zeros(truth.rows, 1);
    for (size_t row = 0; row < truth.rows; row++)
        classes.values[row] = (float)ranked[index_of_largest(matrix_row(outputs, row), outputs.columns)];
    float score = score_of(classes, truth, true);
    free(classes.values);
    return score;
}

// What `y` accounts for of one unit: the variance between its classes, or along the values, taken as a mean over them.
static double explained_by(Matrix y, const double *centred, bool of_classes) {
    double explained = 0;
    for (size_t column = 0; column < y.columns; column++) {
        double product = 0, sum = 0, squares = 0;
        for (size_t row = 0; row < y.rows; row++) {
            double value = matrix_row(y, row)[column] - (of_classes ? 0 : y.values[column]);
            product += value * centred[row];
            sum += value;
            squares += value * value;
        }
        squares = of_classes ? squares : (squares - sum * sum / (double)y.rows) * (double)y.columns;
        explained += squares > 0 ? product * product / squares : 0;
    }
    return explained;
}

static void add_variances(Matrix h, Matrix y, Matrix shuffled, bool of_classes, Variance *variances) {
    double *centred = NEW(double, h.rows);
    for (size_t unit = 0; unit < h.columns; unit++) {
        double mean = 0;
        for (size_t row = 0; row < h.rows; row++)
            mean += centred[row] = matrix_row(h, row)[unit];
        for (size_t row = 0; row < h.rows; row++) {
            centred[row] -= mean / (double)h.rows;
            variances[unit].total += centred[row] * centred[row];
        }
        variances[unit].explained = explained_by(y, centred, of_classes);
        variances[unit].by_chance = explained_by(shuffled, centred, of_classes);
    }
    free(centred);
}

// The targets, and beside them some shuffles, for one regression to fit together. Where the states fall into a few
// clusters, a single shuffle is a coin toss between all right and all wrong.
static Matrix beside_shuffles(Matrix y, size_t shuffles, uint64_t seed) {
    Matrix all = matrix_zeros(y.rows, (1 + shuffles) * y.columns);
    size_t *order = NEW(size_t, y.rows);
    for (size_t copy = 0; copy <= shuffles; copy++) {
        Random random = random_stream(seed, copy);
        random_permutation(&random, order, y.rows);
        for (size_t row = 0; row < y.rows; row++)
            memcpy(matrix_row(all, row) + copy * y.columns, matrix_row(y, copy ? order[row] : row),
                   y.columns * sizeof(float));
    }
    free(order);
    return all;
}

static void fit_and_score(const Probing *work, size_t part, const Rows *fit, const Rows *scored, Error *error) {
    Probe *probe = work->probe;
    size_t *ranked = work->classes ? NEW(size_t, work->classes) : NULL;
    Matrix hot = ranked ? one_hot(fit->targets, work->classes, ranked) : (Matrix){0}, y = ranked ? hot : fit->targets;
    size_t columns = MAX(y.columns, 1), shuffles = divide_up(SHUFFLED_COLUMNS, MAX(columns, 2));
    Matrix all = beside_shuffles(y, shuffles, work->seed), outputs = matrix_zeros(scored->h.rows, all.columns);
    Ridge ridge;
    if (ridge_fit(&ridge, fit->h, all, PENALTY, error)) {
        ridge_predict(&ridge, scored->h, outputs);
        double shuffled = 0;
        for (size_t copy = 1; copy <= shuffles; copy++)
            shuffled += score_outputs(matrix_columns(outputs, copy * columns, columns), scored->targets, ranked);
        probe->scores[SCORE_PROBE][part] = score_outputs(matrix_columns(outputs, 0, columns), scored->targets, ranked);
        probe->scores[SCORE_SHUFFLED][part] = (float)(shuffled / (double)shuffles);
        probe->scores[SCORE_CONSTANT][part] =
            score_outputs((Matrix){ridge.intercept, outputs.rows, columns, 0}, scored->targets, ranked);
        add_variances(fit->h, y, matrix_columns(all, columns, columns), probe->of_classes,
                      work->variances + part * probe->units);
        ridge_free(&ridge);
    }
    free(ranked);
    free(hot.values);
    free(all.values);
    free(outputs.values);
}

static void probe_part(void *context, size_t part, size_t worker) {
    const Probing *work = context;
    Probe *probe = work->probe;
    Rows fit = rows_at(&work->fit, part, probe->units), scored = rows_at(&work->scored, part, probe->units);
    for (ProbeScore score = 0; score < PROBE_SCORES; score++)
        probe->scores[score][part] = NAN;
    probe->counts[part] = scored.h.rows;
    if (work->scored.said && scored.h.rows)
        probe->scores[SCORE_READOUT][part] = score_of(scored.said, scored.targets, probe->of_classes);
    if (fit.h.rows >= LEAST_FITTED && scored.h.rows)
        fit_and_score(work, part, &fit, &scored, &work->errors[worker]);
    rows_free(&fit);
    rows_free(&scored);
    progress_advance(work->progress, 1);
}

static void rank_units(const Probing *work) {
    Probe *probe = work->probe;
    double *keys = NEW(double, probe->units);
    probe->tracking = NEW(float, probe->units);
    probe->order = NEW(size_t, probe->units);
    for (size_t unit = 0; unit < probe->units; unit++) {
        Variance sum = {0};
        for (size_t part = 0; part < probe->parts; part++) {
            Variance at = work->variances[part * probe->units + unit];
            sum = (Variance){sum.total + at.total, sum.explained + at.explained, sum.by_chance + at.by_chance};
        }
        if (sum.total > 0) {
            keys[unit] = probe->tracking[unit] = (float)(sum.explained / sum.total);
            probe->tracking_by_chance = fmaxf(probe->tracking_by_chance, (float)(sum.by_chance / sum.total));
        }
    }
    order_descending(keys, probe->units, probe->order);
    free(keys);
}

static bool probe_parts(Probing *work, Workers workers, Error *error) {
    Probe *probe = work->probe;
    for (ProbeScore score = 0; score < PROBE_SCORES; score++)
        probe->scores[score] = NEW(float, probe->parts);
    probe->counts = NEW(size_t, probe->parts);
    work->variances = NEW(Variance, probe->parts * probe->units);
    work->errors = NEW(Error, workers.threads);
    progress_begin(workers.progress, "probing", probe->parts);
    bool ok = parallel_for(workers, probe->parts, probe_part, work) == probe->parts || FAIL(error, "cancelled");
    for (size_t worker = 0; ok && worker < workers.threads; worker++)
        if (!(ok = work->errors[worker].status == STATUS_DONE))
            *error = work->errors[worker];
    rank_units(work);
    free(work->variances);
    free(work->errors);
    return ok;
}

// The positions that have the target. They are shuffled, so that a file that is sorted by class splits fairly; but
// windows on a series overlap, and stay in order.
static size_t *candidates(const Dataset *data, ProbeTarget target, uint64_t seed, size_t *count) {
    size_t *order = NEW(size_t, data->count);
    Random random = random_stream(seed, 0);
    random_permutation(&random, order, data->count);
    *count = 0;
    for (size_t k = 0; k < data->count; k++) {
        size_t position = data->series ? k : order[k];
        if (target != PROBE_LABEL || dataset_has_label(data, position))
            order[(*count)++] = position;
    }
    return order;
}

static ProbeStates spread_of(const Dataset *data, const size_t *positions, size_t count, size_t most, size_t width) {
    ProbeStates states = {data, NEW(size_t, MIN(count, most)), MIN(count, most), width};
    for (size_t k = 0; k < states.count; k++)
        states.positions[k] = positions[k * count / states.count];
    return states;
}

static void choose_inputs(Probing *work, const Engine *engine, ProbeOptions options, size_t width) {
    Probe *probe = work->probe;
    double by_work = USUAL_MULTIPLY_ADDS / (model_work(engine_model(engine), options.data->steps) + 1),
           by_bytes = BYTES_FOR_PROBES / (double)(probe->parts * (probe->units + 2 * width) * sizeof(float));
    size_t most = options.most ? options.most
                               : (size_t)CLAMP(MIN(by_work, by_bytes) / (1 + FITTED_FOR_EACH), 2, USUAL_SCORED),
           count, *positions = candidates(options.data, probe->target, options.seed, &count);
    size_t half = probe->on_reference ? 0 : divide_up(count, 2);
    work->scored = spread_of(options.data, positions + half, count - half, most, width);
    if (probe->on_reference) {
        free(positions);
        positions = candidates(options.reference, probe->target, options.seed, &half);
    }
    work->fit = spread_of(probe->on_reference ? options.reference : options.data, positions, half,
                          size_product(most, FITTED_FOR_EACH), width);
    probe->fitted = work->fit.count;
    probe->scored = work->scored.count;
    free(positions);
}

bool probe_measure(const Engine *engine, const Task *task, ProbeOptions options, Workers workers, Probe *probe,
                   Error *error) {
    const Model *model = engine_model(engine);
    const Dataset *reference = options.reference;
    Shape shapes[MAX_LAYERS + 1];
    *probe = (Probe){0};
    if (!model_shapes(model, options.data->steps, shapes, error) || !blas_load(error))
        return false;
    size_t steps = shapes[rnn_source(model, options.rnn)].steps;
    *probe = (Probe){options.rnn, rnn_layer(model, options.rnn)->units, steps, MIN(steps, MOST_PARTS)};
    probe->target = options.concept ? PROBE_CONCEPT : dataset_labelled(options.data) ? PROBE_LABEL : PROBE_ANSWER;
    bool before_decoder = output_is_decoded(model) && !rnn_is_decoder(model, options.rnn);
    probe->row = options.concept ? NOT_FOUND : options.row ? *options.row : before_decoder ? 0 : NOT_FOUND;
    probe->reads_out = !options.concept && probe->row == NOT_FOUND &&
                       (rnn_is_decoder(model, options.rnn) ||
                        rnn_axis(model, options.rnn) == rnn_axis(model, model_default_rnn(model)));
    probe->on_reference = reference && !options.concept && reference->steps == options.data->steps &&
                          (probe->target == PROBE_ANSWER || dataset_labelled(reference));
    Probing work = {probe, .classes = options.concept ? options.concept->classes : task->classes, options.seed,
                    workers.progress};
    probe->of_classes = work.classes > 0;
    choose_inputs(&work, engine, options, options.concept || work.classes ? 1 : task->width);
    bool ok =
        ((probe->fitted >= LEAST_FITTED && probe->scored) ||
         FAIL(error, "a probe needs at least 2 inputs to fit and 1 to score; give more DATA, or --reference")) &&
        (!probe->on_reference || probe->target != PROBE_LABEL || task_check_labels(task, reference, error)) &&
        probe_states_gather(&work.fit, engine, task, probe, options.concept, false, workers, error) &&
        probe_states_gather(&work.scored, engine, task, probe, options.concept, probe->reads_out, workers, error) &&
        probe_parts(&work, workers, error);
    probe_states_free(&work.fit);
    probe_states_free(&work.scored);
    if (!ok)
        probe_free(probe);
    return ok;
}

void probe_free(Probe *probe) {
    for (ProbeScore score = 0; score < PROBE_SCORES; score++)
        free(probe->scores[score]);
    free(probe->counts);
    free(probe->tracking);
    free(probe->order);
    *probe = (Probe){0};
}
