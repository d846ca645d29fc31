// Text as data: where it comes from, how it meets a model, and training on it.
#include "rnnscope/base/random.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/program.h"

static const char VOCABULARY[] = "<pad>\n<unk>\nfine\ndull\nfilm\n";

static Dataset *try_open(const char *name, const char *content, DataOptions options, const Model *model, Error *error) {
    options.path = scratch_text(name, content);
    options.range = options.range.end ? options.range : WHOLE_RANGE;
    if (!options.vocabulary)
        options.vocabulary = scratch_text("vocabulary.txt", VOCABULARY);
    return dataset_open(&options, model, error);
}

static Dataset *opened(const char *name, const char *content, DataOptions options, const Model *model) {
    Error error;
    Dataset *data = try_open(name, content, options, model, &error);
    REQUIRE_OK(data, error);
    return data;
}

static const char *assumed(const Dataset *data) {
    return kept(strings_join(&data->assumptions, "\n"));
}

// Only its first layer matters here.
static Model *reader_of(LayerKind kind, size_t inputs) {
    Model *model = model_new("model", "test");
    Error error;
    Layer *layer = model_add(model, kind, "first");
    REQUIRE_OK(tensor_allocate(&layer->directions[0].weights[WEIGHT_KERNEL], inputs, 1, &error), error);
    Tensor *weights = model_add(model, LAYER_RNN, "rnn")->directions[0].weights;
    REQUIRE_OK(tensor_allocate(&weights[WEIGHT_KERNEL], 1, 1, &error) &&
                   tensor_allocate(&weights[WEIGHT_RECURRENT], 1, 1, &error) && model_finish(model, &error),
               error);
    return model;
}

TEST(reads_lines_tables_and_json_lines_alike) {
    static const struct {
        const char *name, *content, *input;
    } cases[] = {
        {"a.txt", "A fine, fine film\r\n\r\ndull\r\n"},
        {"a.csv", "id,review,stars\n1,\"A fine, fine film\",5\n2,dull,1\n"},
        {"b.csv", "title;review\nThe longest of titles;A fine, fine film\nAnother one;dull\n", "Review"},
        {"b.txt", "5\tA fine, fine film\n1\tdull\n"},
        {"a.jsonl", "{\"n\": 1, \"text\": \"A fine, fine film\"}\n{\"text\": \"dull\", \"n\": 2}\n"},
        {"c.txt", "A fine, fine film\ndull\n", "text"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Dataset *data = opened(cases[k].name, cases[k].content, (DataOptions){.input = cases[k].input}, NULL);
        float x[8];
        REQUIRE(data->kind == DATA_WORDS && data->count == 2 && data->steps == 4);
        dataset_read(data, 0, x);
        dataset_read(data, 1, x + 4);
        REQUIRE_ALL_NEAR(x, ((float[]){1, 2, 2, 4, 0, 0, 0, 3}), 8, 0);
        REQUIRE(corpus_real_steps(data, 1).begin == 3 && string_equal(corpus_text(data, 1), "dull"));
        dataset_release(data);
    }
    Error error;
    REQUIRE(!try_open("two.csv", "title,review\nfine film,dull film\n", (DataOptions){0}, NULL, &error));
    REQUIRE_CONTAINS(error.message, "--input");
}

TEST(blank_lines_never_shift_labels) {
    static const char *const labels[] = {"1\n0\n", "1\n1\n0\n"};
    for (size_t k = 0; k < COUNT_OF(labels); k++) {
        DataOptions options = {.labels = scratch_text("labels.txt", labels[k])};
        Dataset *data = opened("lines.txt", "fine\n\ndull\n", options, NULL);
        REQUIRE(data->count == 2 + k && data->labels[1 + k] == 0 && string_equal(corpus_text(data, 1 + k), "dull"));
        REQUIRE_CONTAINS(assumed(data), "1 blank line");
        dataset_release(data);
    }
    Error error;
    DataOptions options = {.labels = scratch_text("labels.txt", "1\n0\n1\n0\n")};
    REQUIRE(!try_open("lines.txt", "fine\n\ndull\n", options, NULL, &error));
    REQUIRE_CONTAINS(error.message, "shape [4], and");
    options.labels = scratch_text("labels.csv", "score\n1\n\n0\n");
    REQUIRE(!try_open("lines.txt", "fine\ndull\nfilm\n", options, NULL, &error));
    REQUIRE_CONTAINS(error.message, "[2] after rnnscope left out 1 gap of blank rows inside the data, at line 3");
}

TEST(reports_what_was_lost) {
    DataOptions options = {.range = {1, 3}, .length = 2};
    Dataset *data = opened("lines.txt", "zzz zzz zzz\nfine dull film\nmeh\n", options, NULL);
    REQUIRE_CONTAINS(assumed(data), "such as 'meh', get the unknown id: 1 of 4");
    REQUIRE_CONTAINS(assumed(data), "1 token cut from the start of 1 text");
    REQUIRE_CONTAINS(assumed(data), "no known token kept, the first being input 2");
    Tokens tokens = corpus_tokens(data, 0);
    REQUIRE(tokens.count == 3 && tokens.items[0].status == TOKEN_CUT && tokens.items[2].step == 1);
    tokens_free(&tokens);
    dataset_release(data);
}

TEST(ids_must_fit_the_embedding_and_need_a_vocabulary) {
    Model *model = reader_of(LAYER_EMBEDDING, 4);
    Error error;
    REQUIRE(!try_open("lines.txt", "fine\ndull film\n", (DataOptions){0}, model, &error));
    REQUIRE_CONTAINS(error.message, "input 1 has 'film', id 4");
    DataOptions options = {scratch_path("lines.txt"), .range = WHOLE_RANGE};
    REQUIRE(!dataset_open(&options, model, &error));
    REQUIRE_CONTAINS(error.message, "add --vocab");

    Array ids = array_of(TYPE_I32, (int32_t[]){0, 2, 3, 1}, 2, (size_t[]){2, 2});
    REQUIRE_OK(npy_write(options.path = scratch_path("ids.npy"), &ids, &error), error);
    options.vocabulary = scratch_path("vocabulary.txt");
    Dataset *data = dataset_open(&options, model, &error);
    REQUIRE_OK(data, error);
    REQUIRE(data->kind == DATA_IDS && string_equal(corpus_token_name(data, 3), "dull") && !corpus_text(data, 0));
    dataset_release(data);
    model_release(model);
}

TEST(a_model_with_no_embedding_gets_one_hot_rows) {
    Model *model = reader_of(LAYER_DENSE, 3);
    DataOptions options = {.vocabulary = scratch_text("letters.txt", "a\nb\n \n"), .length = 4};
    Dataset *data = opened("lines.txt", "b a\n", options, model);
    float x[12], want[] = {0, 0, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0};
    dataset_read(data, 0, x);
    REQUIRE_ALL_NEAR(x, want, 12, 0);
    REQUIRE(data->kind == DATA_CHARACTERS && corpus_encode(data, "b ?a", x, &(Range){0}));
    REQUIRE_ALL_NEAR(x, want, 12, 0);
    dataset_release(data);
    Error error;
    REQUIRE(!try_open("lines.txt", "fine\n", (DataOptions){0}, model, &error));
    REQUIRE_CONTAINS(error.message, "one-hot");
    model_release(model);
}

TEST(lipo_agrees_with_keras) {
    const char *folder = shared_path("testrnn"), *out = scratch_path("lipo.npy");
    size_t count, wanted;
    const float *want = read_floats(shared_path("expected/lipo-predict.npy"), "x", &wanted);
    run_json("predict %s/Lipo.h5 %s/Lipo-200.csv --input smiles --labels exp --vocab %s/Lipo-vocab.txt --tokens smiles "
             "--out %s",
             folder, folder, folder, out);
    const float *got = read_floats(out, "x", &count);
    REQUIRE(count == wanted);
    REQUIRE_ALL_NEAR(got, want, count, 1e-4);
}

// Each input is worth 5,000, and 100 more for each "up".
static const char *counting_table(void) {
    Text table = {0};
    Random random = random_stream(1, 0);
    text_add(&table, "text,worth\n");
    for (size_t row = 0; row < 256; row++) {
        size_t ups = 0;
        for (size_t k = 1 + random_below(&random, 6); k > 0; k--) {
            bool up = random_below(&random, 3) > 0;
            ups += up;
            text_add(&table, up ? "Up " : "flat ");
        }
        text_add(&table, ",%zu\n", 5000 + 100 * ups);
    }
    return scratch_text("counting.csv", kept(text_take(&table)));
}

static bool masks_padding(const char *path) {
    Error error;
    Model *model = model_open(&(ModelOptions){path}, &error);
    REQUIRE_OK(model, error);
    bool masks = model->layers[0].mask_zero;
    model_release(model);
    return masks;
}

TEST(trains_on_text_with_large_targets) {
    const char *data = counting_table(), *model = scratch_path("m.safetensors"), *made = scratch_path("m.vocab.txt");
    double rmse = json_number(run_json("train %s --labels worth --layers embedding:4,gru:8,dense:1 --epochs 30 --batch "
                                       "16 --rate 0.02 --test %s --out %s",
                                       data, data, model),
                              "rmse", 1e9);
    REQUIRE(rmse < 15 && masks_padding(model));
    assert_string_equal(read_text(made), "<pad>\n<unk>\nup\nflat\n");
    // Padding is masked, so more of it changes nothing.
    const cJSON *report = run_json("predict %s %s --labels worth --vocab %s --length 20", model, data, made);
    REQUIRE_NEAR(json_number(report, "rmse", 1e9), rmse, 1e-2);
}

TEST(training_honours_its_text_options) {
    const char *data = counting_table(), *model = scratch_path("u.safetensors");
    const char *command = kept(string_format("train %s --labels worth --epochs 2 --out %s --layers", data, model));
    const char *usual = kept(string_format("%s embedding:4:unmasked,rnn:4,dense:1 --vocab-size 3", command));
    double plain = json_number(run_json("%s", usual), "loss", 0);
    REQUIRE(!masks_padding(model));
    assert_string_equal(read_text(scratch_path("u.vocab.txt")), "<pad>\n<unk>\nup\n");
    double dropped = json_number(run_json("%s --dropout 0.5 --threads 1", usual), "loss", 0);
    REQUIRE(dropped != plain && json_number(run_json("%s --dropout 0.5 --threads 3", usual), "loss", 0) == dropped);
    REQUIRE_REFUSAL(run_program("%s --dropout 1", usual), 2, "--dropout");
    REQUIRE_REFUSAL(run_program("%s rnn:4,dense:1 --tokens word", command), 2, "begin with an embedding");
}

TEST(the_text_samples_do_what_their_page_says) {
    REQUIRE(json_number(run_json("predict --sample reviews"), "accuracy", 0) >= 0.72);
    REQUIRE(json_number(run_json("predict --sample molecules"), "rmse", 1e9) < 10);
    REQUIRE_CONTAINS(run_program("predict --sample reviews --text 'A wonderful, moving film.'").out, "positive");
    REQUIRE_CONTAINS(run_program("predict --sample reviews --text 'a dull and boring mess'").out, "negative");
    REQUIRE(json_number(run_json("predict --sample molecules --text CCO --text c1ccccc1"), "count", 0) == 2);
}

RUN_TESTS(CASE(reads_lines_tables_and_json_lines_alike), CASE(blank_lines_never_shift_labels),
          CASE(reports_what_was_lost), CASE(ids_must_fit_the_embedding_and_need_a_vocabulary),
          CASE(a_model_with_no_embedding_gets_one_hot_rows), CASE(lipo_agrees_with_keras),
          CASE(trains_on_text_with_large_targets), CASE(training_honours_its_text_options),
          CASE(the_text_samples_do_what_their_page_says))
