// Each trait of the inputs is held against the same sets drawn by chance. Traits come in families, such as the words or
// the units, and one counts only if it stands out more than the best of its family does by chance.
#include "app/session/filter.h"
#include "features/inputs/inputs.h"
#include "features/inputs/traits.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/random.h"
#include "rnnscope/data/sides.h"

enum { MOST_ON_A_SIDE = 500, DRAWS = 1999, MOST_OF_A_FAMILY = 3 };
static const double SIGNIFICANT = 0.01 / FAMILIES;
// In standard deviations. Among many inputs some unit differs a little for certain, which tells nobody anything.
static const double UNITS_APART = 0.8;

typedef struct {
    size_t *positions, count;      // rising
    size_t *members, member_count; // those of the first set, as places in `positions`
} Pooled;

// Evenly spread over each side.
static Pooled pool_sides(const Dataset *sides[2]) {
    Pooled pooled = {NEW(size_t, 2 * (size_t)MOST_ON_A_SIDE), 0, NEW(size_t, MOST_ON_A_SIDE)};
    size_t wanted[] = {MIN(sides[0]->count, MOST_ON_A_SIDE), MIN(sides[1]->count, MOST_ON_A_SIDE)}, taken[2] = {0};
    while (pooled.count < wanted[0] + wanted[1]) {
        size_t next[2];
        for (size_t k = 0; k < 2; k++)
            next[k] =
                taken[k] < wanted[k] ? whole_position(sides[k], taken[k] * sides[k]->count / wanted[k]) : SIZE_MAX;
        size_t side = next[1] < next[0];
        if (!side)
            pooled.members[pooled.member_count++] = pooled.count;
        pooled.positions[pooled.count++] = next[side];
        taken[side]++;
    }
    return pooled;
}

// To a mean of 0 and a spread of 1, so that a sum over a set says how far it stands out. What is missing is average.
static float *standardised(const Traits *traits) {
    float *z = NEW(float, traits->inputs * traits->count);
    for (size_t trait = 0; trait < traits->count; trait++) {
        double sum = 0, squares = 0, known = 0;
        for (size_t k = trait; k < traits->inputs * traits->count; k += traits->count) {
            sum += isfinite(traits->values[k]) ? traits->values[k] : 0;
            known += isfinite(traits->values[k]) != 0;
        }
        for (size_t k = trait; k < traits->inputs * traits->count; k += traits->count) {
            z[k] = isfinite(traits->values[k]) ? (float)(traits->values[k] - sum / known) : 0;
            squares += (double)z[k] * z[k];
        }
        for (size_t k = trait; squares > 0 && k < traits->inputs * traits->count; k += traits->count)
            z[k] = (float)(z[k] / sqrt(squares / known));
    }
    return z;
}

static void add_row(float *restrict sums, const float *restrict row, size_t count) {
    for (size_t k = 0; k < count; k++)
        sums[k] += row[k];
}

// A class or a word is of note only where the set has more of it.
static void stand_out(const Traits *traits, const float *z, const size_t *members, size_t count, float *sizes) {
    for (size_t trait = 0; trait < traits->count; trait++)
        sizes[trait] = 0;
    for (size_t k = 0; k < count; k++)
        add_row(sizes, z + members[k] * traits->count, traits->count);
    for (size_t trait = 0; trait < traits->count; trait++)
        sizes[trait] = traits->items[trait].is_share ? sizes[trait] : fabsf(sizes[trait]);
}

// For each trait, the chance of a set that stands out as much in any trait of its family. Inputs that follow one
// another are alike, so there the set is shifted along them rather than shuffled.
static double *chances(const Traits *traits, const Pooled *pooled, bool shifts, uint64_t seed, float *own,
                       const Progress *progress) {
    float *z = standardised(traits), *sizes = NEW(float, traits->count);
    size_t *drawn = NEW(size_t, pooled->count), draws = shifts ? pooled->count - 1 : DRAWS;
    double *p = NEW(double, traits->count);
    stand_out(traits, z, pooled->members, pooled->member_count, own);
    for (size_t draw = 0; draw < draws && !progress_cancelled(progress); draw++) {
        Random random = random_stream(seed, draw);
        if (!shifts)
            random_permutation(&random, drawn, pooled->count);
        for (size_t k = 0; shifts && k < pooled->member_count; k++)
            drawn[k] = (pooled->members[k] + draw + 1) % pooled->count;
        stand_out(traits, z, drawn, pooled->member_count, sizes);
        float best[FAMILIES] = {0};
        for (size_t trait = 0; trait < traits->count; trait++)
            best[traits->items[trait].family] = MAX(best[traits->items[trait].family], sizes[trait]);
        for (size_t trait = 0; trait < traits->count; trait++)
            p[trait] += best[traits->items[trait].family] >= own[trait] * (1 - 1e-4F); // a tie, but for rounding
    }
    for (size_t trait = 0; trait < traits->count; trait++)
        p[trait] = (p[trait] + 1) / (double)(draws + 1);
    free(drawn);
    free(sizes);
    free(z);
    return p;
}

static void side_means(const Traits *traits, const Pooled *pooled, size_t trait, double means[2]) {
    double known[2] = {0};
    means[0] = means[1] = 0;
    for (size_t k = 0, member = 0; k < pooled->count; k++) {
        size_t side = member == pooled->member_count || pooled->members[member] != k;
        float value = traits->values[k * traits->count + trait];
        member += !side;
        means[side] += isfinite(value) ? value : 0;
        known[side] += isfinite(value) != 0;
    }
    means[0] /= known[0];
    means[1] /= known[1];
}

// A column's figures are known for the whole of each side.
static void exact_means(const Contrast *contrast, const Task *task, InputColumn column, double means[2]) {
    for (size_t side = 0; side < 2; side++)
        means[side] = column == COLUMN_WRONG ? 1 - score_value(&contrast->sides[side].score, task)
                                             : totals_mean(&contrast->sides[side], column);
}

static void conclude(const InputTable *table, ContrastOptions options, const Traits *traits, const Pooled *pooled,
                     const Progress *progress, Contrast *contrast) {
    bool shifts = table->data->series || dataset_carries_state(table->data) || table->task->is_language;
    float *sizes = NEW(float, traits->count);
    double *p = chances(traits, pooled, shifts, options.seed, sizes, progress);
    double scale = 1 / (double)pooled->member_count + 1 / (double)(pooled->count - pooled->member_count);
    for (size_t k = 0; k < traits->count; k++)
        p[k] = traits->items[k].family == FAMILY_UNITS && sizes[k] * scale < UNITS_APART ? 1 : p[k];
    for (Family family = 0; family < FAMILIES; family++) {
        for (size_t said = 0; said < (family == FAMILY_COLUMNS ? MOST_OF_A_FAMILY : 1); said++) {
            size_t best = NOT_FOUND;
            for (size_t k = 0; k < traits->count; k++)
                if (traits->items[k].family == family && p[k] <= SIGNIFICANT &&
                    (best == NOT_FOUND || sizes[k] > sizes[best]))
                    best = k;
            if (best == NOT_FOUND)
                break;
            double means[2];
            side_means(traits, pooled, best, means);
            if (family == FAMILY_COLUMNS)
                exact_means(contrast, table->task, (InputColumn)traits->items[best].which, means);
            Finding *finding = trait_finding(&contrast->findings, options, traits->items[best], means);
            finding_measured(finding, "set", means[0]);
            finding_measured(finding, "other", means[1]);
            finding_measured(finding, "p", p[best]);
            finding_controlled(finding, "the best of its kind in %s of %zu and %zu inputs, at p <= %.2g",
                               shifts ? "shifts" : "shuffles", pooled->member_count,
                               pooled->count - pooled->member_count, SIGNIFICANT);
            p[best] = 1;
        }
    }
    free(p);
    free(sizes);
}

static Dataset *rest_of(const Dataset *set) {
    size_t total = set->whole->count, count = 0, *positions = NEW(size_t, total - set->count);
    for (size_t position = 0, member = 0; position < total; position++)
        if (member < set->count && whole_position(set, member) == position)
            member++;
        else
            positions[count++] = position;
    Dataset *rest = dataset_subset(set->whole, positions, count);
    free(positions);
    return rest;
}

bool contrast_measure(InputTable *table, ContrastOptions options, Workers workers, Contrast *contrast, Error *error) {
    *contrast = (Contrast){0};
    if (options.set->count == table->data->count)
        return FAIL(error, "the filter keeps every input, so there are no others to hold them against");
    if (!input_table_fill(table, workers, error))
        return false;
    Dataset *rest = options.other ? NULL : rest_of(options.set);
    const Dataset *sides[] = {options.set, options.other ? options.other : rest};
    for (size_t side = 0; side < 2; side++)
        totals_catch_up(&contrast->sides[side], table, sides[side]);
    Pooled pooled = pool_sides(sides);
    Traits traits;
    bool ok = traits_measure(table, options, pooled.positions, pooled.count, workers, &traits, error);
    if (ok)
        conclude(table, options, &traits, &pooled, workers.progress, contrast);
    if (ok && !contrast->findings.count)
        findings_add(&contrast->findings, "Nothing else that was measured sets them clearly apart.");
    traits_free(&traits);
    free(pooled.positions);
    free(pooled.members);
    dataset_release(rest);
    return ok && (!progress_cancelled(workers.progress) || FAIL(error, "cancelled before the sets were compared"));
}

void contrast_free(Contrast *contrast) {
    totals_free(&contrast->sides[0]);
    totals_free(&contrast->sides[1]);
    findings_free(&contrast->findings);
}

Strings contrast_rows(const Contrast *contrast, const InputTable *table) {
    Text rows[3] = {0};
    text_add(&rows[0], "\tinputs%s%s", table->labelled ? "\t" : "", table->labelled ? score_name(table->task) : "");
    for (size_t side = 0; side < 2; side++) {
        const Totals *totals = &contrast->sides[side];
        text_add(&rows[side + 1], "%s\t%s", side ? "others" : "these", with_commas(totals->counted).text);
        if (table->labelled)
            text_add(&rows[side + 1], totals->score.judged ? "\t%.3g" : "\t-",
                     score_value(&totals->score, table->task));
    }
    for (InputColumn column = COLUMN_LABEL; column < COLUMNS; column++) {
        if (!column_is_listed(table, column) || column_is_class(table, column) || column == COLUMN_ERROR ||
            column == COLUMN_WRONG || column == COLUMN_STEP)
            continue;
        text_add(&rows[0], "\t%s", column_name(column));
        for (size_t side = 0; side < 2; side++)
            text_add(&rows[side + 1], contrast->sides[side].counts[column] ? "\t%.3g" : "\t-",
                     totals_mean(&contrast->sides[side], column));
    }
    Strings list = {0};
    for (size_t k = 0; k < COUNT_OF(rows); k++)
        APPEND(list.items, list.count, text_take(&rows[k]));
    return list;
}

bool column_is_listed(const InputTable *table, InputColumn column) {
    const Dataset *data = table->data;
    bool classes = table->task->kind == TASK_CLASSIFY;
    if (column == COLUMN_LENGTH)
        return !table->task->is_language && (data->masks || data->kind >= DATA_IDS);
    return column_check(table, column, &(Error){0}) && column != (classes ? COLUMN_ERROR : COLUMN_LOSS) &&
           (column != COLUMN_WRONG || table->task->rows > 1);
}
