// The default method of each task, and each sentence of `rank` on a case where it would be false.
#include "features/rank/run.h"
#include "rnnscope/formats/array_file.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"

enum { COUNT = 200, BUDGET = 20 };

// The first `total` inputs are the faults, and only the first `labelled` have labels. Order k starts at starts[k].
static const char *judged(size_t total, size_t labelled, const size_t *starts, size_t count) {
    static const Ranker rankers[] = {{"a"}, {"b"}};
    size_t kinds[COUNT], orders[2][COUNT];
    bool unlabelled[COUNT];
    Ranking rankings[2];
    for (size_t k = 0; k < COUNT; k++) {
        kinds[k] = k < total ? 0 : NOT_FOUND;
        unlabelled[k] = k >= labelled;
    }
    for (size_t k = 0; k < count; k++) {
        for (size_t place = 0; place < COUNT; place++)
            orders[k][place] = (starts[k] + place) % COUNT;
        rankings[k] = (Ranking){&rankers[k], COUNT, orders[k]};
    }
    Findings findings = {0};
    judge_orders(&findings, &(Faults){COUNT, total, kinds, unlabelled}, rankings, count, BUDGET);
    Strings sentences = findings_sentences(&findings);
    const char *text = kept(strings_join(&sentences, " "));
    strings_free(&sentences);
    findings_free(&findings);
    return text;
}

// A tenth of the pool holds 2 of 2 faults by luck with p = 0.01, 3 of 3 with 0.001, and 3 of 10 with 0.07.
TEST(a_lead_over_a_shuffle_needs_enough_faults) {
    assert_string_equal(judged(3, COUNT, (size_t[]){0}, 1),
                        "a finds 3 of 3 faults in its first 20: more than a shuffle's 0.3.");
    REQUIRE_CONTAINS(judged(1, COUNT, (size_t[]){0}, 1), "1 of 1 fault in its first 20: within chance");
    REQUIRE_CONTAINS(judged(10, COUNT, (size_t[]){7}, 1), "3 of 10 faults in its first 20: within chance");
    REQUIRE_CONTAINS(judged(10, COUNT, (size_t[]){10}, 1), "0 of 10 faults in its first 20: within chance");
    REQUIRE_CONTAINS(judged(100, COUNT, (size_t[]){100}, 1), "fewer than a shuffle's 10.");
    REQUIRE_CONTAINS(judged(COUNT, COUNT, (size_t[]){0}, 1), "within chance of a shuffle's 20.");
}

// The faults that only the leader finds are all on its side with p = 2^-n, against a bar of 0.005.
TEST(a_lead_over_another_method_needs_enough_faults) {
    REQUIRE_CONTAINS(judged(10, COUNT, (size_t[]){7, 0}, 2), "b finds 10 of 10");
    REQUIRE_CONTAINS(judged(10, COUNT, (size_t[]){7, 0}, 2), "Its lead of 7 over a is within chance.");
    REQUIRE_CONTAINS(judged(10, COUNT, (size_t[]){0, 8}, 2), "Its lead of 8 over b is beyond chance.");
    REQUIRE_CONTAINS(judged(40, COUNT, (size_t[]){0, 20}, 2), "b finds as many.");
}

TEST(a_few_labels_are_held_against_nothing) {
    assert_string_equal(judged(8, 9, (size_t[]){0, 50}, 2),
                        "a has 8 known faults in its first 20, with 9 of them labelled.");
    assert_string_equal(judged(0, 9, (size_t[]){0}, 1), "No fault is known, with 9 inputs labelled.");
    assert_string_equal(judged(0, 0, (size_t[]){0}, 1), "");
}

static const char *printed(const cJSON *json, const char *key) {
    return kept(cJSON_PrintUnformatted(json_get(json, key)));
}

TEST(each_task_has_its_default_and_says_why) {
    const char *files = kept(string_format("%s %s", hand_model(), hand_data()));
    REQUIRE_CONTAINS(run_program("rank %s", files).err, "stability is the default method");
    REQUIRE(!strstr(run_program("rank %s --method stability", files).err, "default"));
    REQUIRE(cJSON_GetArraySize(json_get(run_json("rank %s --method default,stability,gini", files), "methods")) == 2);
    REQUIRE(json_get(json_get(run_json("audit %s --count 1", files), "methods"), "stability"));
    const cJSON *json = run_json("rank --sample sensor --set oracle.delta=0.4");
    assert_string_equal(printed(json, "method"), "\"lsa\"");
    REQUIRE(json_number(json, "faults", 0) > 0);
    REQUIRE(json_number(json_get(json, "evidence")->child, "faults", -1) == json_number(json, "faults", 0));
    REQUIRE_CONTAINS(run_program("rank --sample sensor --method gini").err, "use lsa");
    json = run_json("retrain --sample sensor --range 0:20 --reference-range 0:60 --epochs 1");
    assert_string_equal(printed(json, "method"), "\"lsa\"");
}

// Inputs of five steps for the hand model, without labels.
static const char *bare_inputs(const float *x, size_t count) {
    Error error;
    Array array = array_of(TYPE_F32, x, 3, (const size_t[]){count, 5, 1});
    REQUIRE_OK(npy_write(scratch_path("bare.npy"), &array, &error), error);
    return kept(string_format("%s %s", hand_model(), scratch_path("bare.npy")));
}

// The outputs are probabilities, so none can move by 2.
TEST(kscore1_reads_delta_without_labels_and_owns_up_to_ties) {
    const char *files = bare_inputs((const float[]){1, 0, 1, 0, 1, 0, 2, 0, 1, 0}, 2);
    Outcome outcome = run_program("rank %s --task regress --budget 2 --set oracle.delta=2", files);
    REQUIRE_CONTAINS(outcome.err, "kscore1 is the default method: lsa measured better");
    REQUIRE_CONTAINS(outcome.err, "2 of kscore1's first 2, so those are in file order");
    REQUIRE_CONTAINS(outcome.out, " 0 of ");
    REQUIRE_CONTAINS(outcome.out, "mutants move it by 2 or more");
    outcome = run_program("rank %s --task regress --budget 2 --set oracle.delta=1e-4", files);
    REQUIRE(outcome.status == 0 && !strstr(outcome.err, "file order"));
}

TEST(reasons_claim_no_more_than_was_done) {
    // All zeros give one read-out throughout, so nothing is put before them.
    const char *files = bare_inputs((const float[10]){0}, 2);
    const char *out = run_program("rank %s --method deepvec --budget 2", files).out;
    REQUIRE(strstr(out, "never turns") && !strstr(out, "waits"));
    // Plain test digits have no drift, though some lie outside the usual intervals.
    out = run_program("rank --sample digits --range 0:30 --reference-range 0:30 --budget 10").out;
    REQUIRE(strstr(out, " adjusted") && !strstr(out, "unusual"));
}

RUN_TESTS(CASE(a_lead_over_a_shuffle_needs_enough_faults), CASE(a_lead_over_another_method_needs_enough_faults),
          CASE(a_few_labels_are_held_against_nothing), CASE(each_task_has_its_default_and_says_why),
          CASE(kscore1_reads_delta_without_labels_and_owns_up_to_ties), CASE(reasons_claim_no_more_than_was_done))
