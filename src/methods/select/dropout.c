// MC-dropout: the entropy of the mean answer, when units are dropped from what the head reads.
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"

enum { DRAWS = 100 };
static const float DROP_RATE = 0.2F;

typedef struct {
    const Pool *pool;
    double *scores;
} Dropping;

// Where the head's work starts. Dropping a unit at every step commutes with a reduction, so that is done only once.
// In a graph it is what the last dense layer on the way to the output reads, where all the branches have met.
static size_t head_value(const Model *model) {
    if (!model->is_chain) {
        size_t value = model->layer_count;
        while (value && model->layers[value - 1].kind != LAYER_DENSE &&
               !layer_is_recurrent(&model->layers[value - 1]) && model->layers[value - 1].from_count == 1)
            value = model->layers[value - 1].from[0];
        return value && model->layers[value - 1].kind == LAYER_DENSE ? model->layers[value - 1].from[0] : value;
    }
    size_t layer = model->rnns[model->rnn_count - 1].layer + 1;
    while (layer < model->layer_count &&
           (model->layers[layer].kind == LAYER_REDUCE || model->layers[layer].kind == LAYER_IDENTITY))
        layer++;
    return layer;
}

// The first row of the head's input that the last output row depends on.
static size_t first_row_read(const Run *run, size_t head) {
    for (size_t layer = head; layer < run->model->layer_count; layer++)
        if (!run->model->is_chain || !layer_is_rowwise(&run->model->layers[layer]))
            return 0;
    return run->activations[head].shape.steps - 1;
}

static void drop_units(const Activations *activations, const Activations *whole, size_t first_row, size_t input,
                       Random *random) {
    for (size_t unit = 0; unit < activations->shape.width; unit++) {
        float scale = random_between(random, 0, 1) < DROP_RATE ? 0 : 1 / (1 - DROP_RATE);
        for (size_t row = first_row; row < activations->shape.steps; row++)
            activations_row(activations, row, input)[unit] = scale * activations_row(whole, row, input)[unit];
    }
}

static void drop_block(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const Dropping *dropping = context;
    const Task *task = dropping->pool->task;
    size_t head = head_value(run->model), first_row = first_row_read(run, head), classes = task->classes;
    const Activations *activations = &run->activations[head], *output = run_output_activations(run);
    Activations whole = *activations;
    whole.values = duplicate(activations->values, activations->shape.steps * activations->count * activations->stride,
                             sizeof(float));
    float *means = NEW(float, run->count *classes), *p = NEW(float, classes);
    Random *streams = NEW(Random, run->count);
    for (size_t input = 0; input < run->count; input++)
        streams[input] = random_stream(dropping->pool->seed, dataset_index(dropping->pool->data, first + input));
    for (size_t draw = 0; draw < DRAWS; draw++) {
        for (size_t input = 0; input < run->count; input++)
            drop_units(activations, &whole, first_row, input, &streams[input]);
        run_resume(run, head, first_row);
        for (size_t input = 0; input < run->count; input++) {
            size_t row = output->shape.steps - 1;
            while (row > first_row && !run->model->is_chain && run_row_is_padding(run, row, input))
                row--;
            task_probabilities(task, activations_row(output, row, input), p);
            for (size_t k = 0; k < classes; k++)
                means[input * classes + k] += p[k] / DRAWS;
        }
    }
    for (size_t input = 0; input < run->count; input++)
        dropping->scores[first + input] = entropy_of(means + input * classes, classes);
    free(whole.values);
    free(means);
    free(p);
    free(streams);
}

static bool rank_dropout(const Pool *pool, Ranking *ranking, Error *error) {
    Dropping dropping = {pool, ranking->scores};
    BatchPass pass = {pool->engine, inputs_of_dataset(pool->data), KEEP_NONE, drop_block, &dropping, "dropping units"};
    if (!batch_pass_complete(&pass, pool->workers, error))
        return false;
    ranking_sort(ranking, true);
    return true;
}

static char *explain_dropout(const Pool *pool, const Ranking *ranking, size_t position) {
    return string_format("entropy %.3f with units dropped, %.3f without", ranking->scores[position],
                         entropy_of(pool_probabilities(pool, position), pool->task->classes));
}

const Ranker dropout_rankers[] = {
    {"mc-dropout", "an answer that wavers when units are dropped", RANK_NEEDS_CLASSES, 0, rank_dropout,
     explain_dropout},
    {0},
};
