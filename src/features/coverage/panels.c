#include "features/coverage/panels.h"

#include "rnnscope/base/memory.h"

void draw_metrics_panel(Grid *grid, Rect area, const CoverageState *coverage) {
    enum { NAMES_WIDTH = 21, COUNTS_WIDTH = 9 };
    const char *title = coverage->partial ? "partial" : "suite";
    Rect inside = draw_panel(grid, area, title);
    Pen top = panel_top(grid, area, title);
    if (coverage->partial)
        pen_write(&top, with(ink(grid, INK_WARNING), BOLD), "%s of %s ", with_commas(coverage->suite->count).text,
                  with_commas(coverage->partial->count).text);
    else
        pen_write(&top, ink(grid, INK_TEXT), "%s ", counted(coverage->suite->count, "input").text);
    size_t first = 0;
    Range rows = scroll_to(&first, (size_t)MAX(inside.height, 1), (Range){0, METRICS}, coverage->metric);
    Pen edge = panel_bottom(grid, area);
    if (rows.end - rows.begin < METRICS)
        pen_write(&edge, ink(grid, INK_DIM), " %s %zu more ", rows.end < METRICS ? "↓" : "↑",
                  rows.end < METRICS ? METRICS - rows.end : rows.begin);
    for (MetricId id = (MetricId)rows.begin; id < rows.end; id++) {
        const Tally *tally = &coverage->tallies[id];
        Rect row = cut_top(&inside, 1);
        bool chosen = id == coverage->metric, judged = coverage->criteria.verdicts[id] == VERDICT_GIVEN;
        grid_target(grid, row, (Target){"metric", id, -1});
        if (chosen && row.height)
            grid_put(grid, row.x - 1, row.y, L'▶', with(ink(grid, INK_ACCENT), BOLD));
        Pen pen = pen_at(grid, row, 0);
        bool full = tally->covered == tally->total;
        if (judged)
            pen_write_right(&pen, ink(grid, full ? INK_GOOD : INK_TEXT), " %zu/%zu", tally->covered, tally->total);
        else
            pen_write_right(&pen, ink(grid, INK_DIM), " no verdict");
        // Short of room, the name that commands take is the one to keep.
        bool both = (int)(string_width(metric_plain_name(id)) + string_width(metrics[id].name)) < pen_room(&pen);
        Style style = chosen ? with(ink(grid, INK_ACCENT), BOLD) : ink(grid, judged ? INK_TEXT : INK_DIM);
        pen_write(&pen, style, "%s%s", both ? metric_plain_name(id) : "", both ? " " : "");
        pen_write(&pen, both ? ink(grid, chosen ? INK_ACCENT : INK_DIM) : style, "%s", metrics[id].name);
        pen = (Pen){grid, row.x + NAMES_WIDTH, pen.y, MIN(pen.end, row.x + row.width - COUNTS_WIDTH)};
        if (!judged || !row.height || pen_room(&pen) < 4)
            continue;
        // Only full coverage fills the meter, and only none leaves it empty.
        double cell = 1.0 / pen_room(&pen), share = (double)tally->covered / (double)tally->total;
        draw_meter(&pen, pen_room(&pen), share > 0 && share < 1 ? CLAMP(share, cell, 1 - cell) : share,
                   ink(grid, full ? INK_GOOD : INK_TITLE));
    }
}

void draw_growth_panel(Grid *grid, Rect area, const CoverageState *coverage) {
    const Tally *tally = &coverage->tallies[coverage->metric];
    Rect inside = draw_panel(grid, area, "covered, by inputs");
    Pen bottom = panel_bottom(grid, area);
    bool judged = coverage->criteria.verdicts[coverage->metric] == VERDICT_GIVEN;
    if (!tally->inputs || !judged)
        grid_paragraph(grid, inside, ink(grid, INK_DIM),
                       judged ? "A curve grows here as inputs are added." : "This metric has no verdict to draw.");
    if (is_empty(inside) || !tally->inputs || !judged || !tally->total)
        return;
    Rect labels = cut_left(&inside, (int)string_width(phrase("%zu ", tally->total).text));
    // Most of the growth is in the first few inputs, so a large suite is on a log scale.
    bool logarithmic = tally->inputs > 100;
    size_t points = (size_t)MAX(2 * inside.width, 2);
    float *curve = NEW(float, points);
    for (size_t k = 0; k < tally->total; k++) {
        double at = logarithmic ? log(tally->first[k] + 1.0) / log((double)tally->inputs)
                                : (tally->first[k] + 1.0) / (double)tally->inputs;
        if (tally->hits[k])
            curve[MIN((size_t)ceil(at * (double)(points - 1)), points - 1)]++;
    }
    for (size_t k = 1; k < points; k++)
        curve[k] += curve[k - 1];
    draw_line(grid, inside, (Axis){0, points, inside.width}, (Line){curve, 1}, (Bounds){0, (float)tally->total},
              ink(grid, INK_GOOD), SIZE_MAX);
    free(curve);
    Pen high = pen_at(grid, labels, 0), low = pen_at(grid, labels, labels.height > 1 ? labels.height - 1 : -1);
    pen_write(&high, ink(grid, INK_DIM), "%zu", tally->total);
    pen_write_right(&low, ink(grid, INK_DIM), "0 ");
    pen_write_right(&bottom, ink(grid, INK_DIM), logarithmic ? " 1 to %s, log scale " : " 0 to %s ",
                    logarithmic ? with_commas(tally->inputs).text : counted(tally->inputs, "input").text);
}

void draw_classes_panel(Grid *grid, Rect area, const CoverageState *coverage, const Task *task) {
    enum { LEAST_COLUMN = 8, MOST_CLASSES = 64 };
    const Tally *tally = &coverage->tallies[coverage->metric];
    Rect inside = draw_panel(grid, area, "covered, by true class");
    if (is_empty(inside))
        return;
    if (task->kind != TASK_CLASSIFY || !coverage->suite->count || !coverage->suite->members[0].source->labels) {
        grid_paragraph(grid, inside, ink(grid, INK_DIM), "This needs inputs that are labelled with classes.");
        return;
    }
    int count = (int)MIN(task->classes, MOST_CLASSES),
        columns = CLAMP((count + inside.height - 1) / inside.height, 1, MAX(inside.width / LEAST_COLUMN, 1));
    int rows = MIN((count + columns - 1) / columns, inside.height), width = (inside.width + 1) / columns, longest = 1;
    for (int class = 0; class < count; class ++)
        longest = MAX(longest, (int)string_width(task->class_names.items[class]));
    for (int class = 0; class < MIN(count, rows * columns); class ++) {
        size_t covered = 0;
        for (size_t k = 0; k < tally->total; k++)
            covered += tally->classes[k] >> class & 1U;
        Rect cell = {inside.x + class / rows * width, inside.y + class % rows, width - 1, 1};
        Style style = coloured(grid, grid->theme->series[class % SERIES_COLOURS]);
        Pen name = pen_at(grid, cut_left(&cell, MIN(longest + 1, width / 2)), 0), pen = pen_at(grid, cell, 0);
        pen_write(&name, style, "%s", task->class_names.items[class]);
        pen_write_right(&pen, ink(grid, INK_TEXT), " %*zu", (int)string_width(phrase("%zu", tally->total).text),
                        covered);
        draw_meter(&pen, pen_room(&pen), (double)covered / (double)MAX(tally->total, 1), style);
    }
}

// The measure at every condition of the suite's inputs, or of a spread of them. The caller frees it.
static float *gather_measures(const CoverageState *coverage, size_t *count) {
    enum { MOST_VALUES = 150000, MOST_CURVES = 4000 };
    const Criteria *criteria = &coverage->criteria;
    MetricId id = coverage->metric;
    bool words = metrics[id].kind == BY_WORD;
    size_t skip = metrics[id].kind == BY_UNIT && id != METRIC_SATURATION ? conditions_per_unit(criteria, id) : 1;
    size_t each = words ? word_length(criteria, id) : criteria->totals[id] / skip;
    size_t stride = MAX(divide_up(coverage->suite->count, words ? MOST_CURVES : MAX(MOST_VALUES / MAX(each, 1), 1)), 1);
    float *values = NEW(float, criteria->totals[id] ? divide_up(coverage->suite->count, stride) * each : 0);
    *count = 0;
    for (size_t member = 0; criteria->totals[id] && member < coverage->suite->count; member += stride) {
        double curve[LONGEST_WORD] = {0};
        if (words && !word_curve(criteria, id, coverage->inputs[member], curve))
            continue;
        for (size_t k = 0; k < each; k++)
            values[(*count)++] =
                (float)(words ? curve[k] : metrics[id].measure(criteria, id, coverage->inputs[member], k * skip));
    }
    return values;
}

// Where the measure is cut, lowest first.
static size_t list_cuts(const Criteria *criteria, MetricId id, float *cuts) {
    float threshold = (float)criteria->thresholds[id];
    size_t count = 0;
    if (metrics[id].kind == BY_WORD)
        for (size_t symbols = word_symbols(criteria, id); count + 1 < symbols; count++)
            cuts[count] = (float)criteria->cuts[symbols][count];
    if (id == METRIC_NBC || id == METRIC_SATURATION)
        cuts[count++] = id == METRIC_NBC ? -threshold : threshold;
    if (metrics[id].has_threshold && !isnan(threshold))
        cuts[count++] = id == METRIC_SATURATION ? 1 - threshold : threshold;
    return count;
}

static int bin_of(float value, Bounds bounds, int bins) {
    double span = (double)bounds.high - bounds.low;
    return span > 0 ? (int)CLAMP(((double)value - bounds.low) / span * bins, 0, bins - 1) : bins / 2;
}

static bool is_beyond(float value, const float *cuts, size_t cut_count) {
    return cut_count && (value > cuts[cut_count - 1] || (cut_count > 1 && value < cuts[0]));
}

static Phrase edge_value(float value, Bounds bounds) {
    return bounds.high - bounds.low < 0.2F ? phrase("%.3g", value) : short_number(value);
}

// A log scale keeps the rare values, which are the ones that matter, in sight.
static void draw_histogram(Grid *grid, Rect area, const CoverageState *coverage, const float *values, size_t count,
                           Bounds bounds) {
    const Metric *metric = &metrics[coverage->metric];
    float cuts[MOST_SYMBOLS], *bins = NEW(float, (size_t)area.width), tallest = 1;
    bool *met = NEW(bool, (size_t)area.width);
    size_t cut_count = list_cuts(&coverage->criteria, coverage->metric, cuts);
    for (size_t k = 0; k < count; k++) {
        if (!isfinite(values[k]))
            continue;
        int bin = bin_of(values[k], bounds, area.width);
        tallest = fmaxf(tallest, ++bins[bin]);
        met[bin] |= metric->has_threshold && is_beyond(values[k], cuts, cut_count);
    }
    for (size_t k = 0; k < cut_count; k++) { // behind the bars, so that it hides none
        int x = area.x + bin_of(cuts[k], bounds, area.width);
        grid_fill(grid, (Rect){x, area.y, 1, area.height}, L'│', with(ink(grid, INK_ACCENT), BOLD));
        grid_put(grid, x, area.y + area.height, L'▲', with(ink(grid, INK_ACCENT), BOLD));
    }
    for (int bin = 0; bin < area.width; bin++) {
        bool is_cut = grid_at(grid, area.x + bin, area.y)->code == L'│';
        draw_column(grid, (Rect){area.x + bin, area.y, 1, area.height}, 0.85 * log1pf(bins[bin]) / log1pf(tallest),
                    ink(grid, is_cut                  ? INK_ACCENT
                              : met[bin]              ? INK_GOOD
                              : metric->has_threshold ? INK_BORDER
                                                      : INK_TITLE));
    }
    free(met);
    free(bins);
}

void draw_distribution_panel(Grid *grid, Rect area, const CoverageState *coverage) {
    MetricId id = coverage->metric;
    const char *title = metric_plain_measure(id);
    Rect inside = draw_panel(grid, area, title);
    if (is_empty(inside))
        return;
    size_t count;
    float cuts[MOST_SYMBOLS], *values = gather_measures(coverage, &count);
    size_t cut_count = list_cuts(&coverage->criteria, id, cuts);
    Bounds seen = line_bounds((Line){values, 1}, (Range){0, count}, NO_BOUNDS),
           bounds = line_bounds((Line){cuts, 1}, (Range){0, cut_count}, seen);
    Pen top = panel_top(grid, area, title), bottom = panel_bottom(grid, area);
    if (metrics[id].has_threshold && cut_count)
        pen_write_right(&top, with(ink(grid, INK_ACCENT), BOLD), " threshold %.4g ", coverage->criteria.thresholds[id]);
    if (seen.low <= seen.high) {
        draw_histogram(grid, inside, coverage, values, count, bounds);
        pen_write(&bottom, ink(grid, INK_DIM), " %s ", edge_value(bounds.low, bounds).text);
        pen_write_right(&bottom, ink(grid, INK_DIM), " %s ", edge_value(bounds.high, bounds).text);
        pen_write_right(&top, ink(grid, INK_DIM), " %s ", metrics[id].measure_name);
        pen_write_right(&top, ink(grid, INK_DIM), " counted on a log scale ");
    } else {
        grid_paragraph(grid, inside, ink(grid, INK_DIM), "The suite has no values to count.");
    }
    free(values);
}

void draw_spelling_panel(Grid *grid, Rect area, const CoverageState *coverage) {
    const Criteria *criteria = &coverage->criteria;
    MetricId id = coverage->metric;
    Rect inside = draw_panel(grid, area, "this input");
    Summary summary;
    double curve[LONGEST_WORD] = {0};
    uint32_t word = 0;
    if (!coverage_current(coverage, &summary) || !word_curve(criteria, id, summary, curve) ||
        !conditions_met(criteria, id, summary, &word)) {
        grid_paragraph(grid, inside, ink(grid, INK_DIM), "spells no word");
        return;
    }
    size_t length = word_length(criteria, id);
    float values[LONGEST_WORD], cuts[MOST_SYMBOLS];
    for (size_t k = 0; k < length; k++)
        values[k] = (float)curve[k];
    size_t cut_count = list_cuts(criteria, id, cuts);
    Bounds bounds = line_bounds((Line){values, 1}, (Range){0, length},
                                line_bounds((Line){cuts, 1}, (Range){0, cut_count}, NO_BOUNDS));
    for (size_t k = 0; k < cut_count; k++)
        draw_level(grid, inside, bounds, cuts[k], ink(grid, INK_DIM));
    Axis axis = {0, length, inside.width};
    draw_line(grid, inside, axis, (Line){values, 1}, bounds, ink(grid, INK_ACCENT), SIZE_MAX);
    for (size_t k = 0; !is_empty(inside) && k < length; k++) {
        Rect span = axis_span(axis, k);
        grid_put(grid, inside.x + span.x + span.width / 2, inside.y + inside.height,
                 'a' + (int32_t)word_symbol(criteria, id, word, k), with(ink(grid, INK_ACCENT), BOLD));
    }
    Pen top = panel_top(grid, area, "this input");
    Range steps = word_steps(criteria, id, summary);
    write_word_shape(&top, criteria, id, word, ink(grid, INK_ACCENT));
    pen_write_right(&top, ink(grid, INK_DIM), " steps %zu:%zu ", steps.begin, steps.end);
    grid_target(grid, area, (Target){"condition", word, -1});
}
