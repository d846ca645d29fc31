#include "tests/support/stand_ins.h"

#include "app/arguments.h"
#include "rnnscope/formats/array_file.h"
#include "tests/support/program.h"

#include <math.h>
#include <unistd.h>

// The first row that fits counts. A format is known by its contents, so one file can go by many names.
static const struct {
    const char *names;  // with | between
    const char *beside; // what the command must also hold
    const char *file;   // in the source tree, or with no folder, from make_stock
} stand_ins[] = {
    {"weights.h5", "", "tests/fixtures/zoo/keras2-weights-json/model.h5"},
    {"model.json", "", "tests/fixtures/zoo/keras2-weights-json/model.json"},
    {"x.npy", "--architecture", "tests/fixtures/zoo/keras2-weights-json/x.npy"},
    {"saved_model", "", "tests/fixtures/zoo/savedmodel-graph3-custom/model"},
    {"x.npy", "saved_model", "tests/fixtures/zoo/savedmodel-graph3-custom/x.npy"},
    {"web_model", "", "tests/fixtures/zoo/tfjs-masking/model"},
    {"x.npy", "web_model", "tests/fixtures/zoo/tfjs-masking/x.npy"},
    {"model.h5", "ward.csv", "tests/fixtures/zoo/keras2-static-features-h5/model.h5"},
    {"ward.csv", "", "ward.csv"},
    {"pairs.h5", "", "tests/fixtures/zoo/keras2-manhattan-h5/model.h5"},
    {"pairs.csv", "", "pairs.csv"},
    {"words.txt", "pairs.csv", "words.txt"},
    {"model.h5", "molecules.smi", "samples/molecules/model.safetensors"},
    {"seq2seq.keras", "", "samples/dates/model.keras"},
    {"source.json", "", "samples/dates/source.vocab.json"},
    {"target.json", "", "samples/dates/target.vocab.json"},
    {"characters.txt", "", "samples/molecules/model.vocab.txt"},
    {"molecules.smi", "", "molecules.smi"},
    {"model.h5", "tokenizer.json", "words.safetensors"},
    {"tokenizer.json", "", "tests/fixtures/tokenizers/oov.json"},
    {"reviews.csv", "--input text", "texts.csv"},
    {"reviews.csv", "", "reviews.csv"},
    {"model.h5", "--window", "series.safetensors"},
    {"load.csv|test.csv|train.csv", "", "series.csv"},
    {"model.h5|model.keras|model.onnx|model.tflite|model.pt|mnist_lstm.h5", "", "samples/digits/model.safetensors"},
    {"digits.npz|more.npz|pool.npz|test.npz|train.npz|train-images-idx3-ubyte.gz|suite.npz", "", "digits.npz"},
    {"x.npy", "", "x.npy"},
    {"y.npy", "", "y.npy"},
    {"pair.npy", "", "pair.npy"},
    {"mine.npy", "", "outputs.npy"},
    {"labels.csv|pool.labels.csv", "", "labels.csv"},
    {"class/mine.lesson", "", "lessons/01-gates.lesson"},
};

enum { DIGITS = 120, HOURS = 60 };

static void make_digits(void) {
    Array x, y;
    Error error;
    const char *sample = source_path("samples/digits/test.npz");
    REQUIRE_OK(array_open(sample, "x", &x, &error) && array_open(sample, "y", &y, &error), error);
    NamedArray few[] = {{"x", array_of(x.type, x.bytes, 3, (size_t[]){DIGITS, 28, 28})},
                        {"y", array_of(y.type, y.bytes, 1, (size_t[]){DIGITS})}};
    Array pair = array_of(x.type, x.bytes, 3, (size_t[]){2, 28, 28});
    REQUIRE_OK(npz_write(scratch_path("digits.npz"), few, 2, &error) &&
                   npy_write(scratch_path("x.npy"), &few[0].array, &error) &&
                   npy_write(scratch_path("y.npy"), &few[1].array, &error) &&
                   npy_write(scratch_path("pair.npy"), &pair, &error),
               error);
    Text labels = {0};
    text_add(&labels, "# rnnscope-labels: 1\ninput,label\n");
    for (size_t k = 0; k < DIGITS; k += 2)
        text_add(&labels, "%zu,%zu\n", k, k % 10);
    scratch_text("labels.csv", kept(text_take(&labels)));
    run_json("predict --sample digits %s --out %s", scratch_path("x.npy"), scratch_path("outputs.npy"));
    array_free(&x);
    array_free(&y);
}

static void make_series(void) {
    Text table = {0};
    text_add(&table, "date,load,temperature,humidity\n");
    for (int hour = 0; hour < HOURS; hour++)
        text_add(&table, "2024-07-%02dT%02d:00,%.2f,%.2f,%d\n", 1 + hour / 24, hour % 24, 5 + cos(hour), 9 + sin(hour),
                 40 + hour % 7);
    run_json("train %s --input load,temperature --labels load --window 48 --layers gru:4,dense:1 --epochs 1 --out %s",
             scratch_text("series.csv", kept(text_take(&table))), scratch_path("series.safetensors"));
}

static void make_ward(void) {
    Text table = {0};
    text_add(&table, "pulse,breath,age,weight\n");
    for (int hour = 0; hour < HOURS; hour++)
        text_add(&table, "%d,%d,54,71\n", 70 + hour % 9, 14 + hour % 4);
    scratch_text("ward.csv", kept(text_take(&table)));
}

static void make_texts(void) {
    scratch_text("words.txt", "<pad>\nwhy\nhow\nso\n");
    scratch_text("pairs.csv", "question1,question2\nwhy so,how so\nhow,why\n");
    scratch_text("molecules.smi", "CCO\nCC(=O)O\n");
    scratch_text("texts.csv", "text,sentiment\na fine film,1\na dull film,0\n");
    run_json(
        "train %s --labels sentiment --vocab %s --length 100 --layers embedding:4,gru:4,dense:1 --epochs 1 --out %s",
        scratch_text("reviews.csv", "review,sentiment\na fine film,1\na dull film,0\n"),
        source_path("tests/fixtures/tokenizers/oov.json"), scratch_path("words.safetensors"));
}

static void make_stock(void) {
    if (file_exists(scratch_path("digits.npz")))
        return;
    make_digits();
    make_series();
    make_ward();
    make_texts();
}

bool put_stand_in(const char *name, const char *command) {
    make_stock();
    for (size_t k = 0; k < COUNT_OF(stand_ins); k++) {
        if (choice_index(stand_ins[k].names, name) == NOT_FOUND || !strstr(command, stand_ins[k].beside))
            continue;
        const char *file = stand_ins[k].file;
        if (string_ends(file, "/model")) { // a folder
            REQUIRE(symlink(kept(path_absolute(source_path(file))), name) == 0);
            return true;
        }
        Error error;
        Blob *blob = blob_open(strchr(file, '/') ? source_path(file) : scratch_path(file), &error);
        REQUIRE_OK(blob && file_make_parents(name, &error) && file_write(name, blob->bytes, blob->size, &error), error);
        blob_release(blob);
        return true;
    }
    return false;
}
