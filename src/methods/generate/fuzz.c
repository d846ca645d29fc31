// The rounds of a fuzzing run, and when they end.
#include "methods/generate/fuzzer.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

#include <math.h>

enum {
    FEWEST_ROUNDS = 60,       // a small budget gets few slots, so that each can go far
    IDLE_ROUNDS = 200,        // in a row without a test, after which none is expected
    STALLED_TESTS = 50000,    // without a gain, after which a share is given up
    BLOCK_WORK = 500000000,   // multiply-adds, so that a large model still stops promptly
    BYTES_FOR_RUNS = 1 << 28, // over all workers
    PROGRESS_PARTS = 1000,
};

static const Guide *const guides[] = {&random_guide, &genetic_guide, &gradient_guide};

typedef struct {
    Run *run;
    Backward *backward;
    float *output;
} WorkerScratch;

typedef struct {
    Fuzzer fuzzer;
    const Guide *guide;
    Workers workers;
    WorkerScratch *scratches; // one for each worker
    size_t block;
    Summaries summaries; // the slots'
    double began;
    size_t idle_rounds, last_covered, last_gain;
} Rounds;

static const Guide *choose_guide(const FuzzPlan *plan, Error *error) {
    const Dataset *data = plan->domain->data;
    bool numbers = data->kind < DATA_IDS;
    const Guide *guide = plan->guide ? NULL : numbers ? &gradient_guide : &genetic_guide;
    for (size_t k = 0; k < COUNT_OF(guides); k++)
        guide = string_equal(guides[k]->name, plan->guide) ? guides[k] : guide;
    if (!guide)
        FAIL_USAGE(error, "there is no guide '%s'; use %s", plan->guide, GUIDE_NAMES);
    else if (guide->use_gradient && !numbers)
        FAIL_USAGE(error, "the %s guide needs inputs that are numbers; for tokens use genetic or random", guide->name);
    else if (!operator_at(data, 0))
        FAIL_USAGE(error, "no operator can change these inputs; give them as text, with --vocab FILE");
    else
        return guide;
    return NULL;
}

static void summarise_input(const Fuzzer *fuzzer, const Summaries *summaries, size_t index, const Run *run,
                            size_t input, Range real) {
    summarise(summaries, index, run, fuzzer->plan->rnn, input, fuzzer->plan->count_padding ? WHOLE_RANGE : real);
}

static void measure_seed_block(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const Fuzzer *fuzzer = context;
    for (size_t input = 0, seed = first; input < run->count; input++, seed++) {
        summarise_input(fuzzer, &fuzzer->seed_summaries, seed, run, input,
                        dataset_real_steps(fuzzer->data, fuzzer->plan->seeds[seed]));
        fuzzer->attack_goals[seed] = attack_goal_new(&fuzzer->attack_options, run, input);
    }
}

static bool measure_seeds(Fuzzer *fuzzer, Workers workers, Error *error) {
    const FuzzPlan *plan = fuzzer->plan;
    const Dataset *data = fuzzer->data;
    Inputs inputs = inputs_at(data, plan->seeds, plan->seed_count);
    BatchPass pass = {plan->domain->engine, inputs, KEEP_RNN(plan->rnn), measure_seed_block, fuzzer, "seeds"};
    size_t done = 0;
    return summaries_init(&fuzzer->seed_summaries, engine_model(pass.engine), plan->rnn, data->steps, inputs.count,
                          error) &&
           batch_pass_run(&pass, workers, &done, error) &&
           (done == inputs.count || FAIL(error, "cancelled after %zu of %zu seeds", done, inputs.count));
}

static bool allocate_slots(Rounds *rounds, Error *error) {
    Fuzzer *fuzzer = &rounds->fuzzer;
    const FuzzPlan *plan = fuzzer->plan;
    const Model *model = engine_model(plan->domain->engine);
    size_t steps = fuzzer->data->steps, tests = plan->limits.tests ? plan->limits.tests : SIZE_MAX;
    Keep keep = rounds->guide->use_gradient ? KEEP_ALL : KEEP_RNN(plan->rnn);
    size_t affordable = MAX(BYTES_FOR_RUNS / 2 / run_bytes_per_input(model, steps, keep), 1);
    size_t prompt = (size_t)(BLOCK_WORK / model_work(model, steps)), block = MIN(prompt, affordable / 2);
    rounds->block = block < SLOT_GROUP ? MAX(block, 1) : SLOT_GROUP;
    fuzzer->slot_count =
        round_up(CLAMP(tests / FEWEST_ROUNDS, 1, rounds->block * (MOST_SLOTS / SLOT_GROUP)), SLOT_GROUP);
    size_t useful = MIN(divide_up(fuzzer->slot_count, rounds->block), affordable / rounds->block);
    rounds->workers.threads = CLAMP(rounds->workers.threads, 1, useful);
    rounds->scratches = NEW(WorkerScratch, rounds->workers.threads);
    for (WorkerScratch *scratch = rounds->scratches; scratch < rounds->scratches + rounds->workers.threads; scratch++) {
        if (!(scratch->run = run_new(plan->domain->engine, rounds->block, steps, keep, error)) ||
            (rounds->guide->use_gradient && !(scratch->backward = backward_new(scratch->run, error))))
            return false;
        scratch->output = NEW(float, run_output_size(scratch->run));
    }
    if (!summaries_init(&rounds->summaries, model, plan->rnn, steps, fuzzer->slot_count, error))
        return false;
    for (size_t k = 0; k < fuzzer->slot_count; k++)
        fuzzer->slots[k] =
            (Slot){.random = random_stream(plan->random_seed, k + 1), .summary = summary_of(&rounds->summaries, k)};
    return true;
}

static void judge_answer(const Fuzzer *fuzzer, Slot *slot, WorkerScratch scratch, size_t input) {
    const AttackGoal *attack_goal = &fuzzer->attack_goals[slot->seed];
    run_output(scratch.run, input, scratch.output);
    bool differs = oracle_differs(&fuzzer->plan->oracle, attack_goal->output, scratch.output);
    slot->margin =
        attack_goal_margin(attack_goal, scratch.run, input, attack_goal_next_rival(attack_goal, scratch.run, input));
    slot->adversarial = differs && slot->margin < -attack_goal->safety;
    slot->borderline = differs && !slot->adversarial;
}

static void run_slots(void *context, size_t item, size_t worker) {
    Rounds *rounds = context;
    Fuzzer *fuzzer = &rounds->fuzzer;
    WorkerScratch scratch = rounds->scratches[worker];
    size_t slots[SLOT_GROUP], count = 0;
    for (size_t k = item * rounds->block; k < MIN((item + 1) * rounds->block, fuzzer->slot_count); k++) {
        Slot *slot = &fuzzer->slots[k];
        slot->active = slot->active && rounds->guide->make(fuzzer, k);
        slot->distance = slot->active ? sample_distance(fuzzer->data, &slot->original, &slot->test) : NAN;
        slot->active = slot->distance <= fuzzer->plan->oracle.radius;
        if (slot->active)
            slots[count++] = k;
    }
    if (!count)
        return;
    run_begin(scratch.run, count);
    for (size_t input = 0; input < count; input++)
        run_set_sample(scratch.run, input, &fuzzer->slots[slots[input]].test);
    run_forward(scratch.run);
    for (size_t input = 0; input < count; input++) {
        Slot *slot = &fuzzer->slots[slots[input]];
        summarise_input(fuzzer, &rounds->summaries, slots[input], scratch.run, input, slot->test.real);
        judge_answer(fuzzer, slot, scratch, input);
    }
    if (rounds->guide->use_gradient)
        rounds->guide->use_gradient(fuzzer, scratch.run, scratch.backward, slots);
}

static void run_round(Rounds *rounds) {
    Fuzzer *fuzzer = &rounds->fuzzer;
    FuzzResult *result = fuzzer->result;
    size_t before = result->tests, room = fuzzer->plan->limits.tests ? fuzzer->plan->limits.tests - before : SIZE_MAX;
    rounds->guide->assign(fuzzer);
    for (Slot *slot = fuzzer->slots; slot < fuzzer->slots + fuzzer->slot_count; slot++) {
        slot->active = slot->active && room;
        room -= slot->active;
    }
    size_t blocks = parallel_for(rounds->workers, divide_up(fuzzer->slot_count, rounds->block), run_slots, rounds);
    for (size_t k = 0; k < fuzzer->slot_count; k++) {
        Slot *slot = &fuzzer->slots[k];
        slot->active = slot->active && k < blocks * rounds->block;
        if (slot->active)
            results_add(fuzzer, slot);
    }
    if (rounds->guide->learn)
        rounds->guide->learn(fuzzer);
    result->passes += (result->tests - before) * (rounds->guide->use_gradient ? 2 : 1);
    rounds->idle_rounds = result->tests == before ? rounds->idle_rounds + 1 : 0;
}

static bool has_ended(Rounds *rounds, FuzzEnd *end) {
    const Fuzzer *fuzzer = &rounds->fuzzer;
    const FuzzPlan *plan = fuzzer->plan;
    FuzzLimits limits = plan->limits;
    const Tally *until = &fuzzer->reached[limits.until];
    size_t tests = fuzzer->result->tests;
    rounds->last_gain = until->covered > rounds->last_covered ? tests : rounds->last_gain;
    rounds->last_covered = until->covered;
    bool stalled = rounds->idle_rounds >= IDLE_ROUNDS ||
                   (!limits.tests && limits.seconds == 0 && tests - rounds->last_gain >= STALLED_TESTS);
    const double shares[] = {
        [FUZZ_TESTS] = limits.tests ? (double)tests / (double)limits.tests : 0,
        [FUZZ_SECONDS] = limits.seconds != 0 ? (clock_seconds() - rounds->began) / limits.seconds : 0,
        [FUZZ_REACHED] = plan->only          ? (double)fuzzer->result->kept_count
                         : limits.share != 0 ? (double)until->covered / (double)until->total / limits.share
                                             : 0,
        [FUZZ_STALLED] = stalled,
        [FUZZ_CANCELLED] = progress_cancelled(rounds->workers.progress),
    };
    *end = FUZZ_TESTS;
    for (FuzzEnd each = 0; each < COUNT_OF(shares); each++)
        *end = MIN(shares[each], 1) >= MIN(shares[*end], 1) ? each : *end;
    Progress *progress = rounds->workers.progress;
    size_t parts = (size_t)(MIN(shares[*end], 1) * PROGRESS_PARTS);
    progress_advance(progress, progress ? parts - MIN(parts, progress->done) : 0);
    return shares[*end] >= 1;
}

static void rounds_free(Rounds *rounds) {
    Fuzzer *fuzzer = &rounds->fuzzer;
    if (rounds->guide->free)
        rounds->guide->free(fuzzer);
    for (size_t k = 0; rounds->scratches && k < rounds->workers.threads; k++) {
        backward_free(rounds->scratches[k].backward);
        run_free(rounds->scratches[k].run);
        free(rounds->scratches[k].output);
    }
    for (size_t k = 0; k < fuzzer->slot_count; k++) {
        sample_free(&fuzzer->slots[k].original);
        sample_free(&fuzzer->slots[k].test);
    }
    summaries_free(&fuzzer->seed_summaries);
    summaries_free(&rounds->summaries);
    for (size_t seed = 0; seed < fuzzer->plan->seed_count; seed++)
        attack_goal_free(&fuzzer->attack_goals[seed]);
    free(fuzzer->attack_goals);
    free(fuzzer->state);
    free(rounds->scratches);
}

bool fuzz(const FuzzPlan *plan, Workers workers, FuzzResult *result, Error *error) {
    const Guide *guide = choose_guide(plan, error);
    *result = (FuzzResult){0};
    if (!guide)
        return false;
    *result = (FuzzResult){guide->name, .passes = plan->seed_count, .nearest_margin = -INFINITY};
    Rounds rounds = {{plan, plan->domain->data, result, .attack_options = {plan->oracle},
                      NEW(AttackGoal, plan->seed_count), .random = random_stream(plan->random_seed, 0),
                      .state = allocate(1, guide->state_size)},
                     guide,
                     workers,
                     .began = clock_seconds()};
    bool ok = measure_seeds(&rounds.fuzzer, workers, error) && allocate_slots(&rounds, error);
    if (ok) {
        results_begin(&rounds.fuzzer);
        progress_begin(workers.progress, "fuzzing", PROGRESS_PARTS);
        while (!has_ended(&rounds, &result->end))
            run_round(&rounds);
        results_end(&rounds.fuzzer);
    }
    rounds_free(&rounds);
    return ok;
}
