#include "app/session/row_scores.h"

#include "formats/array/arrays.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

typedef struct {
    const Task *task;
    const Dataset *data;
    RowScores *scores;
    Output npy;
    size_t header_bytes;
} Scoring;

static RowScore score_row(const Task *task, const float *row, size_t truth) {
    bool finite = all_finite(row, task->width);
    RowScore score = {(uint32_t)task_class(task, row), NAN, 0, NAN};
    if (truth != NOT_FOUND)
        score.rank = (uint32_t)(finite ? task_rank(task, row, truth) : task->classes);
    if (!finite)
        return score;
    double least = task_surprise(task, row, score.answer);
    score.confidence = (float)exp(-least);
    if (truth != NOT_FOUND)
        score.surprise =
            (float)(task_gives_logits(task) ? least + row[score.answer] - row[truth] : task_surprise(task, row, truth));
    return score;
}

// Blocks end in any order, so each input goes to its own place in the file.
static void write_output(const Scoring *scoring, const Run *run, size_t input, size_t position) {
    const Activations *output = run_output_activations(run);
    FILE *stream = scoring->npy.stream;
    flockfile(stream);
    fseeko(stream, (off_t)(scoring->header_bytes + position * run_output_size(run) * sizeof(float)), SEEK_SET);
    for (size_t row = 0; row < output->shape.steps; row++)
        fwrite(activations_row(output, row, input), sizeof(float), output->shape.width, stream);
    funlockfile(stream);
}

static void score_block(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const Scoring *scoring = context;
    const Task *task = scoring->task;
    const Dataset *data = scoring->data;
    for (size_t input = 0, position = first; input < run->count; input++, position++) {
        for (size_t row = 0; row < scoring->scores->rows; row++) {
            bool counts = dataset_has_label(data, position) && task_row_counts(task, data, position, row);
            scoring->scores->items[position * scoring->scores->rows + row] =
                score_row(task, activations_row(run_output_activations(run), row, input),
                          counts ? task_true_class(task, data, position, row) : NOT_FOUND);
        }
        if (scoring->npy.stream)
            write_output(scoring, run, input, position);
    }
}

static bool begin_npy(Scoring *scoring, const Model *model, const char *path, Error *error) {
    Shape shapes[MAX_LAYERS + 1];
    if (!model_shapes(model, scoring->data->steps, shapes, error))
        return false;
    Shape shape = shapes[model->layer_count];
    size_t sizes[] = {scoring->data->count, shape.is_sequence ? shape.steps : shape.width, shape.width};
    Array array = array_of(TYPE_F32, NULL, shape.is_sequence ? 3 : 2, sizes);
    Text header = {0};
    bool ok = npy_header(&array, &header, error) && output_open(&scoring->npy, path, error);
    if (ok)
        fwrite(header.bytes, 1, scoring->header_bytes = header.length, scoring->npy.stream);
    text_free(&header);
    return ok;
}

bool score_rows(const Engine *engine, const Task *task, const Dataset *data, const char *npy, Workers workers,
                RowScores *scores, Error *error) {
    *scores = (RowScores){0, task->rows, allocate_checked(data->count, task->rows * sizeof(RowScore), error)};
    Scoring scoring = {task, data, scores};
    BatchPass pass = {engine, inputs_of_dataset(data), KEEP_OUTPUTS, score_block, &scoring, "predicting"};
    bool ok =
        scores->items && (!npy || begin_npy(&scoring, engine_model(engine), npy, error)) &&
        batch_pass_run(&pass, workers, &scores->count, error) &&
        (scores->count == data->count || FAIL(error, "cancelled after %zu of %zu inputs", scores->count, data->count));
    if (ok && npy)
        ok = output_commit(&scoring.npy, error);
    else if (scoring.npy.stream)
        output_abandon(&scoring.npy);
    if (!ok)
        row_scores_free(scores);
    return ok;
}

void row_scores_free(RowScores *scores) {
    free(scores->items);
    *scores = (RowScores){0};
}

// Of the best model that ignores what came before: one that gives each token its share of these very targets.
static double unigram_perplexity(const RowScores *scores, const Task *task, const Dataset *data, size_t judged) {
    size_t *uses = NEW(size_t, task->classes);
    for (size_t k = 0; k < scores->count * scores->rows; k++)
        if (scores->items[k].rank)
            uses[task_true_class(task, data, k / scores->rows, k % scores->rows)]++;
    double entropy = judged ? 0 : NAN;
    for (size_t id = 0; id < task->classes; id++)
        if (uses[id])
            entropy -= (double)uses[id] / (double)judged * log((double)uses[id] / (double)judged);
    free(uses);
    return exp(entropy);
}

Score report_row_scores(Report *report, const RowScores *scores, const Task *task, const Dataset *data) {
    Score score = {0};
    for (const RowScore *row = scores->items; row < scores->items + scores->count * scores->rows; row++) {
        score.judged += row->rank > 0;
        score.right += row->rank == 1;
        score.surprise += row->rank ? row->surprise : 0;
    }
    if (task->is_language) {
        report_number(report, "targets", (double)score.judged);
        report_number(report, "perplexity", score_perplexity(&score));
        report_number(report, "unigram_perplexity", unigram_perplexity(scores, task, data, score.judged));
    }
    report_number(report, "accuracy", score_value(&score, task));
    return score;
}
