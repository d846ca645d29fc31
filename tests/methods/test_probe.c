// Probes, and what Memory may conclude: each sentence on a case where it is true, and one where it would be false.
#include "features/memory/memory.h"
#include "rnnscope/base/random.h"
#include "rnnscope/formats/array_file.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

enum { INPUTS = 400, STEPS = 30 };

static Error error;
static float x[INPUTS][STEPS], y[INPUTS], concept[INPUTS][STEPS];

static double item(const cJSON *result, const char *key, size_t index) {
    const cJSON *value = cJSON_GetArrayItem(json_get(result, key), (int)index);
    REQUIRE(value);
    return cJSON_IsNull(value) ? NAN : value->valuedouble;
}

static const char *findings_of(const cJSON *result) {
    REQUIRE(cJSON_GetArraySize(json_get(result, "findings")) == cJSON_GetArraySize(json_get(result, "evidence")));
    return kept(cJSON_PrintUnformatted(json_get(result, "findings")));
}

static const char *save_data(void) {
    const size_t shape[] = {INPUTS, STEPS, 1};
    const NamedArray arrays[] = {{"x", array_of(TYPE_F32, x, 3, shape)}, {"y", array_of(TYPE_F32, y, 1, shape)}};
    REQUIRE_OK(npz_write(scratch_path("data.npz"), arrays, 2, &error), error);
    return scratch_path("data.npz");
}

// A cue of ±4 at step 1, which the hand model keeps, and answers with class 0 for +4. The file is sorted by it.
static const char *cued(float label_of_plus) {
    memset(x, 0, sizeof x);
    for (size_t input = 0; input < INPUTS; input++) {
        x[input][1] = input < INPUTS / 2 ? 4 : -4;
        y[input] = input < INPUTS / 2 ? label_of_plus : 1 - label_of_plus;
    }
    return save_data();
}

TEST(a_probe_reads_what_the_read_out_gets_wrong) {
    const cJSON *result = run_json("probe %s %s --out %s", hand_model(), cued(1), scratch_path("p.csv"));
    REQUIRE(fabs(item(result, "probe", 0) - 0.5) < 0.1 && item(result, "probe", 1) == 1 &&
            item(result, "readout", 1) == 0);
    REQUIRE_NEAR(item(result, "tracking", 1), 1, 1e-5);
    REQUIRE_NEAR(item(result, "shuffled", 1), 0.5, 0.25);
    REQUIRE_CONTAINS(findings_of(result),
                     "more than it says: at step 1 a probe reads the label on 100%, and the read-out on 0%");
    REQUIRE_CONTAINS(findings_of(result), "No unit stands apart");
    REQUIRE(string_starts(read_text(scratch_path("p.csv")), "step,probe,readout,shuffled\n0,0."));
    REQUIRE_CONTAINS(findings_of(run_json("memory %s %s", hand_model(), cued(1))), "It knows more than it says");
    REQUIRE_CONTAINS(findings_of(run_json("memory %s %s", hand_model(), cued(0))), "At no step does a probe read");
    REQUIRE_CONTAINS(findings_of(run_json("probe %s %s --count 9", hand_model(), cued(1))), "Too few inputs");
}

static const char *noise(void) {
    Random random = random_stream(1, 0);
    for (size_t input = 0; input < INPUTS; input++) {
        for (size_t step = 0; step < STEPS; step++) {
            x[input][step] = (float)random_normal(&random);
            concept[input][step] = x[input][step] + (step ? concept[input][step - 1] : 0);
        }
        y[input] = random_below(&random, 5) == 0;
    }
    return save_data();
}

TEST(labels_that_are_noise_are_not_read_however_lopsided) {
    const char *findings = findings_of(run_json("probe %s %s", hand_model(), noise()));
    assert_string_equal(findings, "[\"At no step does a probe read the label clearly better than chance.\"]");
}

TEST(a_concept_finds_the_unit_that_tracks_it) {
    const char *data = noise(), *path = scratch_path("sum.npy");
    Array array = array_of(TYPE_F32, concept, 2, (const size_t[]){INPUTS, STEPS});
    REQUIRE_OK(npy_write(path, &array, &error), error);
    // Unit 1 is minus a quarter of the running sum.
    const cJSON *result = run_json("probe %s %s --concept %s --range 100:400", hand_model(), data, path);
    REQUIRE(item(result, "probe", 20) > 0.999 && item(result, "shuffled", 20) < 0.2 &&
            isnan(item(result, "readout", 20)));
    REQUIRE_CONTAINS(findings_of(result), "Unit 1 tracks the concept, which accounts for 100% of its variance");
    const char *command = kept(string_format("probe %s %s --concept %s --json --threads", hand_model(), data, path));
    assert_string_equal(run_program("%s 1", command).out, run_program("%s 3", command).out);
    REQUIRE_REFUSAL(run_program("probe %s %s --concept %s", hand_model(), hand_data(), path), 1, "needs 3 rows");
}

TEST(a_concept_can_be_names_with_or_without_a_header) {
    for (int header = 0; header < 2; header++) {
        Text names = {0};
        text_add(&names, "%s", header ? "cue\n" : "");
        for (size_t input = 0; input < INPUTS; input++)
            text_add(&names, "%s\n", input < INPUTS / 2 ? "up" : "down");
        const char *path = scratch_text("names.csv", kept(text_take(&names)));
        REQUIRE(item(run_json("probe %s %s --concept %s", hand_model(), cued(0), path), "probe", 5) == 1);
    }
}

TEST(the_map_sorts_by_the_probe) {
    Explorer *explorer = open_explorer("--sample digits --range 0:60 --reference-range 0:100");
    enter(explorer, "set map.sort concept; view map");
    REQUIRE_CONTAINS(screen_text(explorer, 130, 36), "until you probe");
    enter(explorer, "probe");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "read-out");
    const Probe *probe = current_probe(&explorer->workspace);
    enter(explorer, "press Down Enter; input 3; unit +1");
    REQUIRE(explorer->workspace.state.cursor.unit == probe->order[2]);
    REQUIRE_CONTAINS(screen_text(explorer, 130, 36), "by concept");
}

TEST(the_start_is_needed_only_if_another_would_not_do) {
    for (int telling = 0; telling < 2; telling++) {
        // Step 0 adds 1 to the log-odds, or for half of the inputs −1 if it is telling; step 1 pulls the other way.
        memset(x, 0, sizeof x);
        for (size_t input = 0; input < INPUTS; input++) {
            x[input][0] = telling && input < INPUTS / 2 ? -4 : 4;
            x[input][1] = -x[input][0] / 2;
        }
        REQUIRE_CONTAINS(findings_of(run_json("memory %s %s --count 20", hand_model(), save_data())),
                         telling ? "It needs the very start" : "Any start will do, but not none");
    }
}

static const char *said_of(const Session *session, const MemoryProfile *profile) {
    Findings findings = {0};
    memory_findings(session, profile, &(Probe){0}, &findings);
    Strings sentences = findings_sentences(&findings);
    const char *said = kept(strings_join(&sentences, " "));
    strings_free(&sentences);
    findings_free(&findings);
    return said;
}

TEST(memory_singles_out_only_what_stands_apart) {
    const Session *session = open_explorer("%s %s", hand_model(), hand_data())->workspace.session;
    float decided[] = {0, 0.6F, 0.7F, 1}, lost[] = {0, 0.02F, 0.8F, 0.3F};
    double ages[] = {9, 2, 1};
    MemoryProfile profile = {0, 200, 4, 4, 3, decided, lost, .ages = ages, (size_t[]){0, 1, 2}, .ends_together = true};
    assert_string_equal(said_of(session, &profile),
                        "Half the read-outs settle by step 1, and nine in ten by 3. "
                        "The last 3 steps will do: forgetting the rest changes 2% of the answers. "
                        "A wipe costs most at step 2, where it changes 80% of the answers. "
                        "Unit 0 has by far the oldest memory, 9.0 steps; the next has 2.0.");
    decided[3] = lost[3] = 0.75F;
    ages[1] = 8;
    ages[2] = NAN;
    profile.ends_together = false;
    assert_string_equal(said_of(session, &profile), "Half the read-outs settle by step 1; 25% end as a toss-up. "
                                                    "The worst wipe, among steps 2 to 3, changes 80% of the answers. "
                                                    "No unit's age stands apart: up to 9.0 steps, median 8.5. "
                                                    "1 of 3 units end empty.");
    lost[2] = lost[3] = decided[1] = decided[2] = decided[3] = 0.04F;
    REQUIRE_CONTAINS(said_of(session, &profile), "96% of the answers end as a toss-up. No wipe of the state that");
}

TEST(padding_is_neither_wiped_nor_probed) {
    const char *data = "--sample reviews --text 'a fine film' --text 'dull and long' --text bad";
    const cJSON *result = run_json("memory %s", data);
    for (size_t step = 0; step <= 37; step++)
        REQUIRE(item(result, "lost", step) == 0);
    result = run_json("probe %s --count 5", data);
    REQUIRE(isnan(item(result, "probe", 36)) && item(result, "readout", 39) == 1);
}

TEST(digits_match_pytorch) {
    const char *model = shared_path("testrnn/mnist_lstm.h5"),
               *expected = shared_path("expected/mnist-explanations.npz"),
               *test = shared_path("data/mnist/t10k-images-idx3-ubyte.gz"),
               *labels = shared_path("data/mnist/t10k-labels-idx1-ubyte.gz"),
               *train = shared_path("data/mnist/train-images-idx3-ubyte.gz"),
               *train_labels = shared_path("data/mnist/train-labels-idx1-ubyte.gz");
    const cJSON *result =
        run_json("probe %s %s --labels %s --range 0:1000 --reference %s --reference-labels %s --reference-range 0:4000",
                 model, test, labels, train, train_labels);
    for (size_t kind = 0, count; kind < 2; kind++) {
        const float *want = read_floats(expected, kind ? "readout" : "probe", &count);
        for (size_t step = 0; step < count; step++) {
            REQUIRE_NEAR(item(result, kind ? "readout" : "probe", step), want[step], 0.02 * want[step]);
            REQUIRE(item(result, "shuffled", step) < 0.2);
        }
    }
}

TEST(a_stray_spelling_shows_among_the_classes_of_a_concept) {
    Text names = {0};
    for (size_t input = 0; input < INPUTS; input++)
        text_add(&names, "%s\n", input == 1 ? "UP" : input < INPUTS / 2 ? "up" : "down");
    const char *path = scratch_text("names.csv", kept(text_take(&names)));
    REQUIRE_CONTAINS(run_program("probe %s %s --concept %s", hand_model(), cued(0), path).err,
                     "3 classes: up, UP, down");
}

RUN_TESTS(CASE(a_stray_spelling_shows_among_the_classes_of_a_concept), CASE(a_probe_reads_what_the_read_out_gets_wrong),
          CASE(labels_that_are_noise_are_not_read_however_lopsided), CASE(a_concept_finds_the_unit_that_tracks_it),
          CASE(a_concept_can_be_names_with_or_without_a_header), CASE(the_map_sorts_by_the_probe),
          CASE(the_start_is_needed_only_if_another_would_not_do), CASE(memory_singles_out_only_what_stands_apart),
          CASE(padding_is_neither_wiped_nor_probed), CASE(digits_match_pytorch))
