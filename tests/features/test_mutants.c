// Mutants: each operator against values worked out apart, and memoisation against running in full.
#include "features/coverage/state.h"
#include "features/mutants/mutants.h"
#include "rnnscope/formats/model_file.h"
#include "rnnscope/methods/mutation_analysis.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/random_model.h"
#include "tests/support/screen.h"

#include <math.h>

// A copy of the model with the new weights.
static Model *mutant_model(const Model *model, const Mutant *mutant) {
    Model *copy = model_copy(model);
    for (const WeightChange *change = mutant->changes; change && change < mutant->changes + mutant->change_count;
         change++)
        copy->layers[change->site.layer]
            .directions[change->site.direction]
            .weights[change->kind]
            .values[change->index] = change->value;
    return copy;
}

static Model *model_of(LayerKind kind, size_t units) {
    Model *model = model_new("made", "test");
    Layer *layer = model_add(model, kind, "cell");
    layer->reset_after = true;
    Random random = random_stream(kind, units);
    size_t columns = layer_gates(layer) * units;
    const size_t rows[] = {3, units, 1, kind == LAYER_GRU};
    Error error;
    for (WeightKind w = 0; w < WEIGHT_KINDS && rows[w]; w++) {
        Tensor *tensor = &layer->directions[0].weights[w];
        REQUIRE_OK(tensor_allocate(tensor, rows[w], w == WEIGHT_CANDIDATE_BIAS ? units : columns, &error), error);
        for (size_t k = 0; k < tensor->rows * tensor->columns; k++)
            tensor->values[k] = (float)random_normal(&random) / 2;
    }
    model->steps = 6;
    REQUIRE_OK(model_finish(model, &error), error);
    return model;
}

static MutantSpec mutant_spec_of(MutationId id, uint64_t key, double ratio) {
    return (MutantSpec){id, ANY_SITE, false, ratio, key, NOT_FOUND};
}

static float weight_of(const Model *model, WeightKind kind, size_t index) {
    return model->layers[0].directions[0].weights[kind].values[index];
}

static void check_column(const Model *model, const Model *changed, MutationId id, WeightKind kind, size_t column,
                         size_t other) {
    const Tensor *tensor = &model->layers[0].directions[0].weights[kind];
    size_t units = model->layers[0].units, unit = column % units;
    double sum = 0, squares = 0;
    for (size_t at = column; at < tensor->rows * tensor->columns; at += tensor->columns) {
        float old = tensor->values[at], new = weight_of(changed, kind, at);
        sum += new - old;
        squares += new *new - old *old;
        if (id == MUTATE_NS)
            REQUIRE(new == tensor->values[at - unit + (unit == 2 ? other : unit == other ? 2 : unit)]);
        else if (unit != 2 || id != MUTATE_WS)
            REQUIRE(new == (unit != 2                                              ? old
                            : id == MUTATE_NEB                                     ? 0
                            : column / units == 2 || kind == WEIGHT_CANDIDATE_BIAS ? -old
                                                                                   : old));
    }
    REQUIRE(id != MUTATE_WS || (fabs(sum) < 1e-5 && fabs(squares) < 1e-5));
}

TEST(neuron_operators_change_one_neurons_columns) {
    for (LayerKind kind = LAYER_LSTM; kind <= LAYER_GRU; kind++) {
        Model *model = model_of(kind, 5);
        for (MutationId id = MUTATE_WS; id <= MUTATE_NS; id++) {
            Mutant mutant = mutant_new(model, (MutantSpec){id, {0, 0}, .unit = 2}, 6);
            Model *changed = mutant_model(model, &mutant);
            size_t other = 0;
            while (other < 4 && weight_of(changed, WEIGHT_KERNEL, 2) != weight_of(model, WEIGHT_KERNEL, other))
                other++;
            REQUIRE(mutant.change_count > 0);
            for (WeightKind w = 0; w < WEIGHT_KINDS; w++)
                for (size_t column = 0; column < model->layers[0].directions[0].weights[w].columns; column++)
                    check_column(model, changed, id, w, column, other);
            model_release(changed);
            mutant_free(&mutant);
        }
        model_release(model);
    }
}

TEST(weight_operators_change_the_ratio_by_their_formula) {
    Model *model = model_of(LAYER_LSTM, 40);
    static const MutationId ids[] = {MUTATE_GF, MUTATE_WGF, MUTATE_WPR, MUTATE_WQ};
    for (size_t k = 0; k < COUNT_OF(ids); k++) {
        Mutant mutant = mutant_new(model, mutant_spec_of(ids[k], 7, 0.5), 6);
        // All of W and U is 43 × 160 weights. One gate's W, U and b are 120, 1,600 and 40.
        REQUIRE(mutant.change_count == (ids[k] == MUTATE_GF ? 43 * 80 : 60 + 800 + 20));
        double squares = 0;
        for (const WeightChange *change = mutant.changes; change < mutant.changes + mutant.change_count; change++) {
            float old = weight_of(model, change->kind, change->index);
            squares += pow(change->value / old - 1, 2) / (double)mutant.change_count;
            REQUIRE(ids[k] == MUTATE_GF ? change->kind != WEIGHT_BIAS
                                        : change->index % 160 / 40 == mutant.changes[0].index % 160 / 40);
            if (ids[k] >= MUTATE_WPR)
                REQUIRE_NEAR(change->value,
                             ids[k] == MUTATE_WQ ? copysign(1, old) : strtod(phrase("%.1f", old).text, NULL), 1e-6);
        }
        if (ids[k] < MUTATE_WPR)
            REQUIRE_NEAR(sqrt(squares), ids[k] == MUTATE_GF ? 0.5 : 0.1, ids[k] == MUTATE_GF ? 0.03 : 0.01);
        mutant_free(&mutant);
    }
    model_release(model);
}

// The hand model's unit 0 (i = 1, f = 0.5, g = x, o = 1) under a mutant, from the definitions alone.
static double hand_h(const Mutant *mutant, const float *x, size_t steps) {
    const Intervention *change = &mutant->intervention;
    MutationId id = mutant->spec.id;
    double c = 0, h = 0, history[8] = {0};
    for (size_t t = 0; t < steps; t++) {
        double gates[] = {1, 0.5, x[t], 1};
        if (change->signal < SIGNAL_C && (id == MUTATE_SGGF || id == MUTATE_SGPR || change->step == t)) {
            double *gate = &gates[change->signal];
            *gate = id == MUTATE_DGC                         ? 0
                    : id == MUTATE_SGGF || id == MUTATE_DGGF ? *gate * mutant->factors[t]
                                                             : rint(2 * *gate) / 2;
        }
        history[t + 1] = c = gates[1] * c + gates[0] * gates[2];
        h = gates[3] * c;
        if (change->signal == SIGNAL_C && change->step == t)
            c = id == MUTATE_SSC   ? 0
                : id == MUTATE_SR  ? history[(t + 1) / 2]
                : id == MUTATE_SGF ? c * change->value
                                   : rint(10 * c) / 10;
    }
    return h;
}

TEST(gate_and_state_operators_follow_their_definitions) {
    static const float x[] = {0.75F, -1.31F, 2.23F, 0.25F, -0.83F, 1.17F};
    Error error;
    Model *model = model_open(&(ModelOptions){hand_model()}, &error);
    REQUIRE_OK(model, error);
    Engine *engine = engine_new(model, KERNEL_BEST);
    Run *run = run_new(engine, 1, COUNT_OF(x), KEEP_NONE, &error);
    REQUIRE_OK(run, error);
    run_set_input(run, 0, x);
    run_forward(run);
    float plain = activations_row(&run->activations[1], 5, 0)[0];
    for (MutationId id = MUTATE_SGGF; id < MUTATIONS; id++) {
        size_t moved = 0;
        for (uint64_t key = 0; key < 40; key++) {
            Mutant mutant = mutant_new(model, mutant_spec_of(id, key, 0), COUNT_OF(x));
            run->interventions = &mutant.intervention;
            run->intervention_count = 1;
            run_forward(run);
            REQUIRE_NEAR(activations_row(&run->activations[1], 5, 0)[0], hand_h(&mutant, x, COUNT_OF(x)), 1e-4);
            moved += activations_row(&run->activations[1], 5, 0)[0] != plain;
            mutant_free(&mutant);
        }
        REQUIRE(moved > 0);
    }
    run_free(run);
    engine_free(engine);
    model_release(model);
}

enum { TESTS = 11 };

static MutationAnalysis *analysed(const Engine *engine, const Oracle *oracle, const SampleRef *tests,
                                  AnalysisOptions options, size_t threads) {
    MutationAnalysis *analysis = analysis_new(engine, oracle, tests, TESTS, &options);
    Error error;
    REQUIRE_OK(analysis_run(analysis, (Workers){threads}, &error), error);
    return analysis;
}

// Its name makes it again, and a model that really has those weights gives the same outputs.
static void require_recreated(const MutationAnalysis *analysis, size_t index, const float *x) {
    const Model *model = engine_model(analysis->engine);
    char *name = mutant_spec_name(model, analysis->results[index].spec);
    MutantSpec spec;
    Error error;
    REQUIRE_OK(mutant_spec_named(model, name, model->steps, &spec, &error), error);
    Mutant mutant = mutant_new(model, spec, model->steps);
    Model *changed = mutant_model(model, &mutant);
    Engine *engine = engine_new(changed, KERNEL_BEST);
    Run *run = finished_run(engine, x, 1, KEEP_ALL);
    run->interventions = &mutant.intervention;
    run->intervention_count = mutant.intervention.rnn != NOT_FOUND;
    run_forward(run);
    float *output = NEW(float, run_output_size(run));
    run_raw_output(run, 0, output);
    assert_memory_equal(output, analysis->outputs + index * TESTS * run_output_size(run),
                        run_output_size(run) * sizeof(float));
    free(output);
    run_free(run);
    engine_free(engine);
    model_release(changed);
    mutant_free(&mutant);
    free(name);
}

TEST(memoisation_changes_no_bit) {
    uint64_t work[2] = {0};
    for (uint64_t seed = 0; seed < 130; seed++) {
        Model *model = random_model(seed, seed < 80 ? RANDOM_ANY : RANDOM_GRAPH);
        for (size_t l = 0; l < model->layer_count; l++)
            string_replace(&model->layers[l].name, phrase("layer%zu", l).text);
        for (size_t c = 0; c < model->rnn_count; c++)
            string_replace(&model->rnns[c].name, phrase("cell%zu", c).text);
        Engine *engine = engine_new(model, KERNEL_BEST);
        float *x = random_inputs(model, seed, TESTS);
        Dataset *data = dataset_of_floats("random", DATA_NUMBERS, x, TESTS, model->steps, model->features);
        Task task;
        Error error;
        REQUIRE_OK(task_init(&task, &(TaskOptions){"regress"}, model, data, &error), error);
        SampleRef tests[TESTS];
        for (size_t k = 0; k < TESTS; k++)
            tests[k] = (SampleRef){data, k};
        AnalysisOptions options = {.count = 2 * MUTATIONS,
                                   .spec = {.site = ANY_SITE, seed % 3 == 0, 0.2, .unit = NOT_FOUND},
                                   .seed = seed,
                                   .keep_outputs = true};
        for (MutationId id = 0; id < MUTATIONS; id++)
            options.ops[id] = mutation_suits(id, model, ANY_SITE, model->steps);
        Oracle oracle = {&task, .delta = 0.01};
        MutationAnalysis *full = analysed(engine, &oracle, tests, options, 1);
        options.memo = true;
        MutationAnalysis *memoised = analysed(engine, &oracle, tests, options, 1 + seed % 4);
        REQUIRE(full->done == memoised->done && full->done >= MUTATIONS);
        assert_memory_equal(full->outputs, memoised->outputs,
                            full->done * TESTS * task.rows * task.width * sizeof(float));
        for (size_t k = 0; k < full->done; k++)
            require_recreated(memoised, k, x);
        work[0] += full->multiply_adds;
        work[1] += memoised->multiply_adds;
        analysis_free(full);
        analysis_free(memoised);
        task_free(&task);
        dataset_release(data);
        free(x);
        engine_free(engine);
        model_release(model);
    }
    REQUIRE(work[1] < work[0]);
}

TEST(scores_are_as_worked_by_hand) {
    // Inputs 0 and 1 are right, both of class 0. With unit 0 inverted their h is (−7.75, −2.5) and (0.5, −0.5), so the
    // first kills. With it blocked, class 0 still wins both.
    const char *files =
        kept(string_format("mutants %s %s --name nai:memory:u0,neb:memory:u0", hand_model(), hand_data()));
    const cJSON *result = run_json("%s", files);
    REQUIRE(json_number(result, "mutants", 0) == 2 && json_number(result, "killed", 0) == 1 &&
            json_number(result, "score", 0) == 0.25);
    assert_string_equal(kept(cJSON_PrintUnformatted(json_get(result, "kscore1"))), "[0.5,0,0]");
    REQUIRE(run_program("%s --fail-under 0.25", files).status == 0 &&
            run_program("%s --fail-under 0.26", files).status == 3);
    REQUIRE_REFUSAL(run_program("mutants %s %s --range 2:3", hand_model(), hand_data()), 1,
                    "gets none of the 1 input right");
    REQUIRE_REFUSAL(
        run_program("mutants %s %s --range 0:1 --op nai --layer answer --ratio 1", hand_model(), hand_data()), 1,
        "rejected all");
    REQUIRE_REFUSAL(run_program("mutants %s %s --op dgc --layer answer", hand_model(), hand_data()), 2,
                    "choose from gf, ws, neb, nai, ns");
}

TEST(score_only_is_exact_and_the_approximations_say_so) {
    const char *run =
        "mutants --sample digits --range 0:150 --reference-range 0:20 --op gf,nai,dgc,ssc --ratio 0.1 --count 20";
    const cJSON *result = run_json("%s", run);
    double score = json_number(result, "score", -1), killed = json_number(result, "killed", -1),
           work = json_number(result, "multiply_adds", 0);
    REQUIRE(score > 0 && !json_bool(result, "approximate", true));
    result = run_json("%s --score-only --threads 3", run);
    REQUIRE(json_number(result, "score", -2) == score && json_number(result, "killed", -2) == killed &&
            json_number(result, "multiply_adds", work) < work);
    result = run_json("%s --approx bss", run);
    REQUIRE(json_bool(result, "approximate", false) && json_number(result, "score", 2) <= score &&
            json_number(result, "multiply_adds", work) < work / 2);
    result = run_json("%s --approx dmsharp", run);
    REQUIRE(json_bool(result, "approximate", false) && json_number(result, "mutants", 0) == 20 &&
            json_number(result, "multiply_adds", work) < work);
}

static void cancel_after_a_group(Progress *progress) {
    if (string_equal(progress->stage, "running mutants") && progress->done > 0)
        progress->cancelled = true;
}

TEST(a_cancelled_run_keeps_the_mutants_that_it_finished) {
    const Workspace *workspace = &open_explorer("%s %s", hand_model(), hand_data())->workspace;
    Error error;
    MutationAnalysis *analysis = plan_analysis(workspace->session, &(Arguments){0}, NULL, &workspace->state.settings,
                                               working_suite(&workspace->state)->members, 3, &error);
    REQUIRE_OK(analysis && analysis_run(analysis, (Workers){2, &(Progress){.changed = cancel_after_a_group}}, &error),
               error);
    REQUIRE(analysis->cancelled && analysis->done > 0 && analysis->done <= 16);
    analysis_free(analysis);
}

TEST(the_view_compares_with_a_mutant_and_kills_a_survivor) {
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    REQUIRE_CONTAINS(enter(explorer, "unit 0; invert"),
                     "Inverting unit 0 changes 1 of 2 right answers: accuracy 0.667 → 0.333");
    enter(explorer, "view compare");
    REQUIRE_CONTAINS(screen_text(explorer, 160, 40), "to the mutant says 1");
    explorer = open_explorer("--sample digits --range 0:8 --reference-range 0:100");
    REQUIRE_CONTAINS(enter(explorer, "mutants lstm_2 --name nai:lstm_2:u3"), "kills 0 of 1");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "survived");
    REQUIRE_CONTAINS(enter(explorer, "kill"), "kills it");
    REQUIRE_CONTAINS(enter(explorer, "mutants --name nai:lstm_2:u3"), "kills 1 of 1");
    enter(explorer, "mutants --count 20 --no-filter; press Down");
    for (int width = LEAST_WIDTH; width < 200; width += 7)
        REQUIRE_CONTAINS(screen_text(explorer, width, LEAST_HEIGHT + width / 6 - 10), "kills, by class");
}

RUN_TESTS(CASE(neuron_operators_change_one_neurons_columns), CASE(weight_operators_change_the_ratio_by_their_formula),
          CASE(gate_and_state_operators_follow_their_definitions), CASE(memoisation_changes_no_bit),
          CASE(scores_are_as_worked_by_hand), CASE(score_only_is_exact_and_the_approximations_say_so),
          CASE(a_cancelled_run_keeps_the_mutants_that_it_finished),
          CASE(the_view_compares_with_a_mutant_and_kills_a_survivor))
