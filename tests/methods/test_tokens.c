// The operators for words, characters, ids and molecules, and where synonyms come from.
#include "rnnscope/base/file.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/methods/operators.h"
#include "tests/support/support.h"

#include <math.h>

static const char WORDS[] = "<pad>\n<unk>\nfine\ngood\ndull\nfilm\nmovie\nfilms\nmovies\n,\n";
static const char TEN_WORDS[] = "fine film , dull movie good films fine movies dull film\n";

typedef struct {
    Engine *engine;
    Dataset *data;
    Domain domain;
    Strings notes;
    Error error;
} Fixture;

// Id k is embedded at an angle of k²/50, so its nearest is k − 1, then k + 1.
static Engine *engine_for(size_t ids) {
    Model *model = model_new("model", "test");
    Error error;
    Tensor *embedding = &model_add(model, LAYER_EMBEDDING, "embedding")->directions[0].weights[WEIGHT_KERNEL];
    REQUIRE_OK(tensor_allocate(embedding, ids, 2, &error), error);
    for (size_t k = 0; k < ids; k++) {
        embedding->values[2 * k] = cosf((float)(k * k) / 50);
        embedding->values[2 * k + 1] = sinf((float)(k * k) / 50);
    }
    Tensor *weights = model_add(model, LAYER_RNN, "rnn")->directions[0].weights;
    REQUIRE_OK(tensor_allocate(&weights[WEIGHT_KERNEL], 2, 1, &error) &&
                   tensor_allocate(&weights[WEIGHT_RECURRENT], 1, 1, &error) && model_finish(model, &error),
               error);
    Engine *engine = engine_new(model, KERNEL_BEST);
    model_release(model);
    return engine;
}

static bool open_domain(Fixture *fixture, const char *list) {
    return domain_init(&fixture->domain, fixture->engine, NULL, fixture->data, NULL,
                       list ? scratch_text("synonyms.txt", list) : NULL, &fixture->notes, &fixture->error);
}

static Fixture fixture_of(const char *text, const char *vocabulary, const char *tokens, size_t length) {
    setenv("WNSEARCHDIR", "", 1);
    Fixture fixture = {engine_for(10)};
    DataOptions options = {scratch_text("inputs.txt", text), .range = WHOLE_RANGE, .tokens = tokens, .length = length,
                           .vocabulary = scratch_text("vocabulary.txt", vocabulary)};
    fixture.data = dataset_open(&options, engine_model(fixture.engine), &fixture.error);
    REQUIRE_OK(fixture.data, fixture.error);
    return fixture;
}

static void fixture_free(Fixture *fixture) {
    domain_free(&fixture->domain);
    dataset_release(fixture->data);
    engine_free(fixture->engine);
    strings_free(&fixture->notes);
}

static bool apply(Fixture *fixture, const char *name, Range span, uint64_t seed, Sample *sample) {
    const InputOperator *found = operator_find(fixture->data, name, &fixture->error);
    REQUIRE_OK(found, fixture->error);
    Random random = random_stream(seed, 0);
    return found->apply(&fixture->domain, (Strength){found->most, span, &random}, sample);
}

// NULL if nothing changed.
static const char *mutant(Fixture *fixture, size_t position, const char *name, Range span, uint64_t seed) {
    Sample sample = sample_of(fixture->data, position);
    const char *text = apply(fixture, name, span, seed, &sample) ? kept(string_copy(sample.text)) : NULL;
    REQUIRE(text || string_equal(sample.text, corpus_text(fixture->data, position)));
    sample_free(&sample);
    return text;
}

static const char *synonyms(const Fixture *fixture, const char *word) {
    Strings words = synonyms_of(fixture->domain.synonyms, word);
    const char *joined = kept(strings_join(&words, " "));
    strings_free(&words);
    return joined;
}

TEST(words_change_only_inside_the_span) {
    // Steps 0 and 1 are padding.
    Fixture fixture = fixture_of("fine film , dull\n", WORDS, "word", 6);
    REQUIRE_OK(open_domain(&fixture, "film movie\n"), fixture.error);
    assert_string_equal(mutant(&fixture, 0, "synonym", WHOLE_RANGE, 1), "fine movie , dull");
    assert_string_equal(mutant(&fixture, 0, "insert", (Range){3, 4}, 1), "fine movie film , dull");
    assert_string_equal(mutant(&fixture, 0, "swap", (Range){3, 6}, 1), "fine dull , film");
    assert_string_equal(mutant(&fixture, 0, "delete", (Range){0, 3}, 1), "film , dull");
    REQUIRE(!mutant(&fixture, 0, "delete", (Range){0, 2}, 1) && !mutant(&fixture, 0, "delete", (Range){4, 5}, 1));
    REQUIRE(!mutant(&fixture, 0, "synonym", (Range){4, 6}, 1) && !mutant(&fixture, 0, "swap", (Range){2, 3}, 1));
    for (uint64_t seed = 0; seed < 50; seed++) {
        const char *text = mutant(&fixture, 0, "typo", (Range){5, 6}, seed);
        REQUIRE(string_starts(text, "fine film , ") && typo_distance(text, "fine film , dull") == 1);
    }
    fixture_free(&fixture);
}

TEST(at_most_a_fifth_of_the_tokens_change) {
    Fixture fixtures[] = {fixture_of(TEN_WORDS, WORDS, "word", 16),
                          fixture_of("acgtéacgta\n", "<pad>\na\nc\ng\nt\né\n", "char", 16)};
    for (Fixture *fixture = fixtures; fixture < fixtures + COUNT_OF(fixtures); fixture++) {
        REQUIRE_OK(open_domain(fixture, NULL), fixture->error);
        Sample original = sample_of(fixture->data, 0);
        for (size_t k = 0; operator_at(fixture->data, k); k++) {
            for (uint64_t seed = 0; seed < 200; seed++) {
                Sample changed = sample_copy(fixture->data, &original);
                REQUIRE(apply(fixture, operator_at(fixture->data, k)->name, WHOLE_RANGE, seed, &changed));
                assert_in_range(sample_edits(fixture->data, &original, &changed), 1, 2);
                sample_free(&changed);
            }
        }
        sample_free(&original);
        fixture_free(fixture);
    }
}

TEST(ids_keep_their_padding_on_its_side) {
    static const float x[] = {0, 3, 4, 5, 3, 4, 5, 0};
    static const struct {
        size_t position;
        const char *name;
        float want[4];
    } cases[] = {{0, "delete", {0, 0, 0, 5}}, {1, "delete", {3, 5, 0, 0}}, {0, "swap", {0, 4, 3, 5}}};
    Fixture fixture = {engine_for(10), dataset_of_floats("ids", DATA_IDS, x, 2, 4, 1)};
    REQUIRE_OK(open_domain(&fixture, NULL), fixture.error);
    REQUIRE(string_starts(synonyms(&fixture, "5"), "4 6 3 ") && !*synonyms(&fixture, "0") &&
            !*synonyms(&fixture, "99"));
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Sample sample = sample_of(fixture.data, cases[k].position);
        REQUIRE(apply(&fixture, cases[k].name, (Range){1, k == 2 ? 3 : 2}, 1, &sample));
        if (k == 0)
            REQUIRE(apply(&fixture, "delete", (Range){2, 3}, 1, &sample) &&
                    !apply(&fixture, "delete", WHOLE_RANGE, 1, &sample));
        REQUIRE_ALL_NEAR(sample.x, cases[k].want, 4, 0);
        sample_free(&sample);
    }
    fixture_free(&fixture);
}

TEST(a_list_is_sifted_through_the_vocabulary) {
    Fixture fixture = fixture_of(TEN_WORDS, WORDS, "word", 16);
    REQUIRE(!open_domain(&fixture, "# fine good\nabsent good\n"));
    REQUIRE_CONTAINS(fixture.error.message, "synonyms.txt: no line");
    REQUIRE_OK(open_domain(&fixture, "Fine: nice Good fine good\r\nfilm, good show, movie\nfilm\tfilms\n"),
               fixture.error);
    assert_string_equal(synonyms(&fixture, "fine"), "good");
    assert_string_equal(synonyms(&fixture, "film"), "movie films");
    assert_string_equal(synonyms(&fixture, "absent"), "");
    fixture_free(&fixture);
}

TEST(without_wordnet_the_nearest_embeddings_serve) {
    Fixture fixture = fixture_of(TEN_WORDS, WORDS, "word", 16);
    REQUIRE_OK(open_domain(&fixture, NULL), fixture.error);
    REQUIRE_CONTAINS(fixture.notes.items[0], "nearest embeddings");
    assert_string_equal(synonyms(&fixture, "film"), "dull movie good fine films movies");
    fixture_free(&fixture);
}

TEST(wordnet_is_searched_in_place) {
    Fixture fixture = fixture_of(TEN_WORDS, WORDS, "word", 16);
    setenv("WNSEARCHDIR", scratch_path(""), 1);
    REQUIRE(!open_domain(&fixture, NULL));
    REQUIRE_CONTAINS(fixture.error.message, "WNSEARCHDIR");
    scratch_text("index.noun", "  1 licence\nfilm n 1 0 1 1 0\nmovie n 1 0 1 1 99999\nmovies n 77");
    scratch_text("data.noun", "0 10 n 03 movie 0 film 1 picture_show 0 000 | a gloss\n");
    scratch_text("index.adj", "dull a 1 0 1 1 2\ngood a 1 1 & 1 1 30\n");
    scratch_text("data.adj", "0 00 s 01 fine(p) 0 000 | abc\n30 00 a 01 good 0 001 & 0 s 0000 | a gloss");
    static const char *const others[] = {"index.verb", "data.verb", "index.adv", "data.adv"};
    for (size_t k = 0; k < COUNT_OF(others); k++)
        scratch_text(others[k], "\n");
    REQUIRE_OK(open_domain(&fixture, NULL), fixture.error);
    REQUIRE_CONTAINS(fixture.notes.items[0], "WordNet");
    static const char *const cases[][2] = {{"film", "movie"}, {"films", "movies"}, {"good", "fine"}, {"fil", ""},
                                           {"movie", ""},     {"movies", ""},      {"dull", ""},     {"zebra", ""}};
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_string_equal(synonyms(&fixture, cases[k][0]), cases[k][1]);
    fixture_free(&fixture);
}

TEST(a_respelling_fits_the_vocabulary_and_the_length) {
    static const char *const vocabularies[] = {"<pad>\n<unk>\nC\nO\n", "<pad>\nC\nO\n(\n)\n"};
    for (size_t k = 0; k < COUNT_OF(vocabularies); k++) {
        Fixture fixture = fixture_of("CCO\nC\nCCCCCCO\nCC>>CO\n", vocabularies[k], "smiles", k ? 4 : 5);
        REQUIRE_OK(open_domain(&fixture, NULL), fixture.error);
        REQUIRE_CONTAINS(fixture.notes.items[0], "input 3, which has a reaction");
        for (uint64_t seed = 0; seed < 20; seed++)
            assert_string_equal(mutant(&fixture, 0, "respell", WHOLE_RANGE, seed), "OCC");
        for (size_t position = 1; position < 4; position++)
            REQUIRE(!mutant(&fixture, position, "respell", WHOLE_RANGE, 1));
        REQUIRE(!mutant(&fixture, 0, "respell", (Range){0, 3}, 1));
        fixture_free(&fixture);
    }
}

TEST(a_string_that_is_not_smiles_is_reported) {
    Fixture fixture = fixture_of("CCO\nCC(O\n", "<pad>\nC\nO\n(\n", "smiles", 5);
    REQUIRE(!open_domain(&fixture, NULL) && fixture.error.status == STATUS_FAILED);
    REQUIRE_CONTAINS(fixture.error.message, "inputs.txt: input 1 is not SMILES");
    REQUIRE_CONTAINS(fixture.error.message, "position 2");
    fixture_free(&fixture);
}

TEST(a_list_may_be_windows_text) {
    Fixture fixture = fixture_of("caf\u00e9 bar\n", "<pad>\ncaf\u00e9\nbar\n", "word", 4);
    REQUIRE_OK(open_domain(&fixture, "bar caf\xe9\r\n"), fixture.error);
    assert_string_equal(synonyms(&fixture, "bar"), "caf\u00e9");
    fixture_free(&fixture);
}

RUN_TESTS(CASE(a_list_may_be_windows_text), CASE(words_change_only_inside_the_span),
          CASE(at_most_a_fifth_of_the_tokens_change), CASE(ids_keep_their_padding_on_its_side),
          CASE(a_list_is_sifted_through_the_vocabulary), CASE(without_wordnet_the_nearest_embeddings_serve),
          CASE(wordnet_is_searched_in_place), CASE(a_respelling_fits_the_vocabulary_and_the_length),
          CASE(a_string_that_is_not_smiles_is_reported))
