// Each sentence of `mutants` on a case where it holds, and on one where it would be false.
#include "features/mutants/mutants.h"
#include "rnnscope/base/random.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

enum { STEPS = 10, TESTS = 8, MUTANTS = 200 };

typedef struct {
    Dataset data;
    SampleRef tests[TESTS];
    MutantResult results[MUTANTS];
    uint8_t killers[MUTANTS];
    MutationAnalysis analysis;
} Made;

// Twenty mutants at each step. Each moves the output by a random amount under 1, and one random test kills it.
static void make_alike(Made *made, uint64_t seed) {
    Random random = random_stream(seed, 0);
    made->data = (Dataset){.steps = STEPS};
    made->tests[0] = (SampleRef){&made->data};
    for (size_t k = 0; k < MUTANTS; k++) {
        made->killers[k] = (uint8_t)(1U << random_below(&random, TESTS));
        made->results[k] = (MutantResult){{MUTATE_SGF},
                                          .step = k % STEPS,
                                          .kills = 1,
                                          .killers = &made->killers[k],
                                          .moved = (double)random_below(&random, 1000) / 1000};
    }
    made->analysis = (MutationAnalysis){.tests = made->tests,
                                        .test_count = TESTS,
                                        .classes = 1,
                                        .usable = TESTS,
                                        .results = made->results,
                                        .done = MUTANTS};
}

// The only one that stands out, or NOT_FOUND if none does.
static size_t singled_out(size_t *(*find)(const MutationAnalysis *, size_t *), const Made *made) {
    size_t count, *order = find(&made->analysis, &count), first = count ? *order : NOT_FOUND;
    free(order);
    REQUIRE(count <= 1);
    return first;
}

TEST(chance_singles_out_few_steps_and_tests) {
    Made made;
    size_t alarms = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        make_alike(&made, seed);
        alarms += singled_out(sensitive_steps, &made) != NOT_FOUND;
        alarms += singled_out(fragile_tests, &made) != NOT_FOUND;
    }
    REQUIRE(alarms <= 4); // each of the 200 has a chance of under 0.01
}

TEST(a_step_is_sensitive_only_against_the_same_operator) {
    Made made;
    make_alike(&made, 1);
    made.results[3].moved = 1000; // the tallest bar, from one mutant
    REQUIRE(singled_out(sensitive_steps, &made) == NOT_FOUND);
    for (size_t k = 6; k < MUTANTS; k += STEPS)
        made.results[k].moved = 2; // one mutant, twenty times
    REQUIRE(singled_out(sensitive_steps, &made) == NOT_FOUND);
    for (size_t k = 6; k < MUTANTS; k += STEPS)
        made.results[k].moved += (double)k;
    REQUIRE(singled_out(sensitive_steps, &made) == 6);
    for (size_t k = 6; k < MUTANTS; k += STEPS)
        made.results[k].spec.id = MUTATE_SSC; // a harsher operator fell on that step
    REQUIRE(singled_out(sensitive_steps, &made) == NOT_FOUND);
    for (size_t k = 0; k < MUTANTS; k++)
        made.results[k].moved = 0;
    REQUIRE(singled_out(sensitive_steps, &made) == NOT_FOUND);
}

TEST(a_test_that_kills_far_more_is_fragile) {
    Made made;
    make_alike(&made, 1);
    for (size_t k = 0; k < MUTANTS; k += 3)
        made.killers[k] = 1 << 5;
    REQUIRE(singled_out(fragile_tests, &made) == 5);
    made.analysis.options.score_only = true;
    REQUIRE(singled_out(fragile_tests, &made) == NOT_FOUND);
}

static const char *on_hand(const char *options) {
    return run_program("mutants %s %s %s", hand_model(), hand_data(), options).out;
}

TEST(only_a_mutant_that_met_every_test_and_did_something_survives) {
    const char *out = on_hand("--name neb:memory:u0");
    REQUIRE_CONTAINS(out, "The suite kills 0 of 1 mutant.");
    REQUIRE_CONTAINS(out, "survived");
    REQUIRE_CONTAINS(out, "1 of 2 classes, so the score is at most 0.5.");
    REQUIRE(!strstr(out, "step") && !strstr(out, "fragile"));
    out = on_hand("--name neb:memory:u0 --approx bss");
    REQUIRE(strstr(out, "kills at least 0 of 1") && strstr(out, "no kill") && !strstr(out, "survived"));
    Made made;
    make_alike(&made, 0);
    assert_string_equal(survivor_verdict(&made.analysis, &(MutantResult){.moved = 1e-9}), "survived");
    assert_string_equal(survivor_verdict(&made.analysis, &(MutantResult){0}), "no effect");
    assert_string_equal(survivor_verdict(&made.analysis, &(MutantResult){.inherited = true}), "not run");
    REQUIRE(!strstr(run_program("mutants --sample latch --range 0:20 --count 2 --no-filter").out, "at most"));
}

TEST(the_view_leads_with_the_findings_and_names_no_step_on_a_few_mutants) {
    Explorer *explorer = open_explorer("--sample reviews --range 0:10 --reference-range 0:20");
    enter(explorer, "mutants --op ssc,dgc --count 12; press Down");
    const char *screen = screen_text(explorer, 140, 40);
    REQUIRE_CONTAINS(screen, "No step stands out from chance in 12 dynamic mutants.");
    REQUIRE(!strstr(screen, "in input") && !strstr(screen, "sensitive"));
    enter(explorer, "mutants --op gf --count 2 --no-filter");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "No mutant here acts at one step.");
}

// The hand model's layer has two units to block, and four steps after which to clear its state.
TEST(no_mutant_is_drawn_twice) {
    const char *command =
        kept(string_format("mutants %s %s --layer memory --no-filter --count 20 --op", hand_model(), hand_data()));
    REQUIRE(json_number(run_json("%s neb", command), "mutants", 0) == 2);
    REQUIRE(json_number(run_json("%s ssc", command), "mutants", 0) == 4);
    REQUIRE(json_number(run_json("%s sgf,dggf", command), "mutants", 0) == 20);
    REQUIRE_CONTAINS(run_program("%s neb", command).err, "18 of the mutants were given up");
}

RUN_TESTS(CASE(no_mutant_is_drawn_twice), CASE(chance_singles_out_few_steps_and_tests),
          CASE(a_step_is_sensitive_only_against_the_same_operator), CASE(a_test_that_kills_far_more_is_fragile),
          CASE(only_a_mutant_that_met_every_test_and_did_something_survives),
          CASE(the_view_leads_with_the_findings_and_names_no_step_on_a_few_mutants))
