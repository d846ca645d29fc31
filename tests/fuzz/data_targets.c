// Targets for data files. What opens is read to its last input.
#include "formats/array/arrays.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/data/label_file.h"
#include "rnnscope/data/smiles.h"
#include "rnnscope/data/task.h"
#include "rnnscope/formats/model_file.h"
#include "rnnscope/formats/table.h"
#include "tests/fuzz/targets.h"
#include "tests/support/support.h"

enum { MOST_READ = 1 << 16, MOST_LISTED = 64, LATCH_INPUTS = 200 };

typedef enum { LATCH, SENSOR, MOLECULES, NO_MODEL } Stock;

static const Model *stock_model(Stock which) {
    static const char *const paths[] = {STOCK "model.safetensors", STOCK "sensor.safetensors",
                                        STOCK "molecules.safetensors"};
    static Model *models[NO_MODEL + 1];
    Error error;
    if (which != NO_MODEL && !models[which])
        REQUIRE_OK(models[which] = model_open(&(ModelOptions){paths[which]}, &error), error);
    return models[which];
}

static bool use_data(DataOptions options, Stock which) {
    const Model *model = stock_model(which);
    Error error = {0};
    options.range = WHOLE_RANGE;
    Dataset *data = dataset_open(&options, model, &error);
    REQUIRE(data || *error.message);
    if (!data)
        return false;
    if (data->steps * data->features <= MOST_READ) {
        float *x = NEW(float, data->steps * data->features);
        dataset_read(data, 0, x);
        dataset_read(data, data->count - 1, x);
        free(x);
    }
    REQUIRE(corpus_real_steps(data, data->count - 1).end <= data->steps);
    Task task = {0};
    if (model && task_init(&task, &(TaskOptions){0}, model, data, &error)) {
        float *output = NEW(float, task.rows *task.width);
        score_add(&(Score){0}, &task, data, data->count - 1, output);
        free(output);
    }
    task_free(&task);
    dataset_release(data);
    return true;
}

bool fuzz_array(Blob *input, const char *path) {
    Error error;
    Array array = {0};
    if (is_idx(input) ? idx_parse(slice_of(input), &array, &error) : npy_parse(slice_of(input), &array, &error)) {
        float *values = NEW(float, array_size(&array));
        array_read(&array, 0, array_size(&array), values);
        free(values);
    }
    array_free(&array);
    use_data((DataOptions){path, .labels = "0", .window = 2, .normalise = "minmax"}, NO_MODEL);
    use_data((DataOptions){path}, (Stock)(input->size % NO_MODEL));
    bool as_labels = use_data((DataOptions){path, .labels = path}, NO_MODEL);
    return use_data((DataOptions){path}, NO_MODEL) || as_labels;
}

bool fuzz_table(Blob *input, const char *path) {
    const DataOptions uses[] = {
        {path, .labels = "1", .window = 2, .normalise = "zscore"},
        {path, .labels = path, .window = 1},
        {path, .labels = "1", .vocabulary = STOCK "molecules.txt", .tokens = "smiles"},
        {path, .vocabulary_size = 8},
    };
    static const Stock models[] = {SENSOR, NO_MODEL, MOLECULES, NO_MODEL};
    Error error;
    Table *table = table_open(path, &error);
    for (size_t column = 0; table && column < MIN(table->columns, MOST_LISTED); column++)
        table_number(table, table->rows - 1, column, &(double){0}, &error);
    use_data(uses[input->size % COUNT_OF(uses)], models[input->size % COUNT_OF(uses)]);
    table_free(table);
    return table != NULL;
}

// Whatever is written must read again.
bool fuzz_smiles(Blob *input, const char *path) {
    (void)path;
    Error error;
    char *text = fuzz_text(input);
    Molecule *molecule = smiles_parse(text, &error);
    Random random = random_stream(1, input->size);
    char *written = molecule ? smiles_write(molecule, &random) : NULL;
    if (written) {
        Molecule *again = smiles_parse(written, &error);
        REQUIRE_OK(again, error);
        molecule_free(again);
    }
    free(written);
    free(text);
    molecule_free(molecule);
    return molecule != NULL;
}

bool fuzz_vocabulary(Blob *input, const char *path) {
    static const char *const splittings[] = {NULL, "word", "char", "smiles"};
    Error error;
    Strings notes = {0};
    Tokenizer *tokenizer = tokenizer_open(path, splittings[input->size % COUNT_OF(splittings)], &notes, &error);
    if (tokenizer) {
        char *text = fuzz_text(input);
        Tokens tokens = tokenizer_encode(tokenizer, text, (PadOptions){8});
        for (size_t k = 0; k < tokens.count; k++)
            REQUIRE(tokens.items[k].id == NOT_FOUND || tokens.items[k].id < tokenizer_size(tokenizer));
        Strings pieces = tokenizer_split(tokenizer, text);
        free(tokenizer_join(tokenizer, &pieces));
        strings_free(&pieces);
        tokens_free(&tokens);
        free(text);
    }
    strings_free(&notes);
    tokenizer_release(tokenizer);
    return tokenizer != NULL;
}

bool fuzz_suite(Blob *input, const char *path) {
    (void)input;
    use_data((DataOptions){path}, LATCH);
    use_data((DataOptions){path, .vocabulary = STOCK "molecules.txt", .tokens = "smiles"}, MOLECULES);
    return use_data((DataOptions){path}, NO_MODEL);
}

bool fuzz_labels(Blob *input, const char *path) {
    (void)input;
    use_data((DataOptions){STOCK "test.npz", .labels = path}, LATCH);
    Error error;
    LabelTable labels;
    bool ok = label_file_read(path, LATCH_INPUTS, &labels, &error);
    label_table_free(&labels);
    return ok;
}
