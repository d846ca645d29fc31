#include "rnnscope/engine/carried.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/sides.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

// Enough that each worker of a pass finds the state of the input that it read last.
enum { RECENT_STATES = 1024 };

typedef struct {
    float *states;
    size_t *holds; // for each slot, one more than the index of the input that starts in it; 0 for none
} Slots;

// Inputs are counted as in the file. The lock is held only to copy a state, so that no thread waits for another's run.
typedef struct {
    CarriedStates base;
    Engine *engine;
    size_t batch, spacing; // the states of every `spacing`-th batch are kept
    size_t bytes, recent_count;
    pthread_mutex_t lock;
    Slots kept, recent;
    _Atomic size_t prepared; // every input before this one has been reached
} Stream;

static Slots slots_new(size_t count, size_t size) {
    return (Slots){allocate(count, size * sizeof(float)), NEW(size_t, count)};
}

static Slots slot_of(const Stream *stream, size_t index) {
    size_t row = index / stream->batch;
    bool is_kept = row % stream->spacing == 0;
    size_t slot =
        is_kept ? row / stream->spacing * stream->batch + index % stream->batch : index % stream->recent_count;
    const Slots *slots = is_kept ? &stream->kept : &stream->recent;
    return (Slots){slots->states + slot * stream->base.size, slots->holds + slot};
}

static bool recall(Stream *stream, size_t index, float *state) {
    Slots slot = slot_of(stream, index);
    pthread_mutex_lock(&stream->lock);
    bool known = *slot.holds == index + 1;
    if (known)
        memcpy(state, slot.states, stream->base.size * sizeof(float));
    pthread_mutex_unlock(&stream->lock);
    return known;
}

static void remember(Stream *stream, size_t index, const float *state) {
    Slots slot = slot_of(stream, index);
    pthread_mutex_lock(&stream->lock);
    *slot.holds = index + 1;
    memcpy(slot.states, state, stream->base.size * sizeof(float));
    pthread_mutex_unlock(&stream->lock);
}

// Made when the first input has to be run.
typedef struct {
    Run *run;
    float *x;
} Scratch;

static void scratch_free(Scratch *scratch) {
    run_free(scratch->run);
    free(scratch->x);
}

// Puts an input's own side inputs into its state.
static void take_sides(const Stream *stream, const Dataset *data, size_t index, bool with_states, float *state) {
    if (!data->sides)
        return;
    float *given = NEW(float, data->sides->states.size);
    data->sides->states.read(data, index - data->first, given);
    sides_transfer(data->sides, given, engine_model(stream->engine), state, with_states);
    free(given);
}

// From the state that an input starts in to the one that it hands on.
static void run_through(const Stream *stream, const Dataset *data, size_t index, Scratch *scratch, float *state) {
    if (!scratch->run)
        *scratch = (Scratch){run_new(stream->engine, 1, data->steps, KEEP_STATES, NULL),
                             NEW(float, data->steps * data->features)};
    const Model *model = scratch->run->model;
    dataset_read(data, index - data->first, scratch->x);
    run_set_input(scratch->run, 0, scratch->x);
    run_set_state(scratch->run, 0, state);
    run_forward(scratch->run);
    run_final_state(scratch->run, 0, state);
    model_keep_carried(model, state);
    take_sides(stream, data, index + stream->batch, false, state);
}

static void reach(const Dataset *data, size_t index, Scratch *scratch, float *state) {
    Stream *stream = (Stream *)data->carried;
    size_t at = index;
    while (!recall(stream, at, state)) {
        size_t before = dataset_input_before(data, at, stream->batch);
        if (before == NOT_FOUND) {
            memset(state, 0, stream->base.size * sizeof(float));
            take_sides(stream, data, at, true, state);
            break;
        }
        at = before;
    }
    for (; at < index; at += stream->batch) {
        run_through(stream, data, at, scratch, state);
        remember(stream, at + stream->batch, state);
    }
}

static void read_stream(const Dataset *data, size_t position, float *state) {
    Scratch scratch = {0};
    reach(data, data->first + position, &scratch, state);
    scratch_free(&scratch);
}

static void free_stream(CarriedStates *carried) {
    Stream *stream = (Stream *)carried;
    pthread_mutex_destroy(&stream->lock);
    engine_free(stream->engine);
    free(stream->kept.states);
    free(stream->kept.holds);
    free(stream->recent.states);
    free(stream->recent.holds);
    free(stream);
}

void dataset_carry(Dataset *data, Engine *engine, size_t bytes) {
    const Model *model = engine_model(engine);
    size_t size = model_state_size(model), batch = CLAMP(model->batch, 1, data->total);
    size_t rows = divide_up(data->total, batch), affordable = MAX(bytes / (size * sizeof(float) + sizeof(size_t)), 1);
    Stream *stream = NEW(Stream, 1);
    *stream = (Stream){{size, read_stream, true},
                       engine_retain(engine),
                       batch,
                       divide_up(rows, MAX(affordable / batch, 1)),
                       bytes,
                       MAX(MIN(affordable, RECENT_STATES), batch)};
    pthread_mutex_init(&stream->lock, NULL);
    stream->kept = slots_new(divide_up(rows, stream->spacing) * batch, size);
    stream->recent = slots_new(stream->recent_count, size);
    data->carried = &stream->base;
    data->free_carried = free_stream;
}

bool dataset_is_stream(const Dataset *data) {
    return data->carried && data->carried->read == read_stream;
}

size_t carried_remaining(const Dataset *data, size_t end) {
    size_t prepared = dataset_is_stream(data) ? ((Stream *)data->carried)->prepared : SIZE_MAX;
    return data->first + end - MIN(prepared, data->first + end);
}

bool carried_prepare(const Dataset *data, size_t end, Progress *progress, bool advances) {
    if (!carried_remaining(data, end))
        return true;
    Stream *stream = (Stream *)data->carried;
    Scratch scratch = {0};
    float *state = NEW(float, stream->base.size);
    // Another thread may be at it too, and whichever is ahead spares the other the work.
    for (size_t index; (index = stream->prepared) < data->first + end && !progress_cancelled(progress);) {
        reach(data, index, &scratch, state);
        atomic_compare_exchange_strong(&stream->prepared, &index, index + 1);
        progress_advance(advances ? progress : NULL, 1);
    }
    free(state);
    scratch_free(&scratch);
    return !carried_remaining(data, end);
}

bool carried_suits(const Dataset *data, const Model *model) {
    data = dataset_whole(data);
    if (dataset_is_stream(data))
        return engine_model(((const Stream *)data->carried)->engine) == model;
    return !data->carried ||
           (data->carried->size == model_state_size(model) && (!data->sides || sides_lie_as_in(data->sides, model)));
}

// A data set's side inputs, where another model has them.
typedef struct {
    CarriedStates base;
    const Dataset *source;
    const Model *model;
} MovedSides;

static void read_moved(const Dataset *data, size_t position, float *state) {
    const MovedSides *moved = (const MovedSides *)data->carried;
    float *own = dataset_state(moved->source, data->first + position - moved->source->first);
    memset(state, 0, moved->base.size * sizeof(float));
    sides_transfer(data->sides, own, moved->model, state, true);
    free(own);
}

static void free_moved(CarriedStates *carried) {
    free(carried);
}

static Dataset borrow_whole(const Dataset *data, const Engine *engine) {
    Dataset borrowed = dataset_borrow(data);
    borrowed.carried = NULL;
    if (dataset_is_stream(data)) {
        dataset_carry(&borrowed, (Engine *)engine, ((const Stream *)data->carried)->bytes);
    } else if (data->sides && data->carried) {
        MovedSides moved = {{model_state_size(engine_model(engine)), read_moved}, data, engine_model(engine)};
        borrowed.carried = duplicate(&moved, 1, sizeof moved);
        borrowed.free_carried = free_moved;
    }
    return borrowed;
}

Dataset carried_borrow(const Dataset *data, const Engine *engine) {
    Dataset whole = borrow_whole(dataset_whole(data), engine);
    if (!data->whole)
        return whole;
    Dataset subset = dataset_borrow(data);
    subset.whole = duplicate(&whole, 1, sizeof whole);
    subset.carried = whole.carried ? duplicate(data->carried, 1, sizeof *data->carried) : NULL;
    if (subset.carried)
        subset.carried->size = whole.carried->size;
    return subset;
}

void carried_return(Dataset *borrowed) {
    dataset_store_states(borrowed, NULL, 0);
    if (borrowed->whole)
        dataset_store_states(borrowed->whole, NULL, 0);
    free(borrowed->whole);
}

float *carried_state(const Dataset *data, size_t position, const Engine *engine) {
    if (carried_suits(data, engine_model(engine)))
        return dataset_state(data, position);
    Dataset borrowed = carried_borrow(data, engine);
    float *state = dataset_state(&borrowed, position);
    carried_return(&borrowed);
    return state;
}

void run_start_as(Run *run, size_t input, const Dataset *data, size_t position) {
    float *state = carried_state(data, position, run->engine);
    run_set_state(run, input, state);
    free(state);
}
