// Targets for model files. A model that loads runs one small input.
#include "formats/keras/keras.h"
#include "formats/readers.h"
#include "formats/savedmodel/table.h"
#include "rnnscope/engine/engine.h"
#include "tests/fuzz/targets.h"
#include "tests/support/support.h"

#include <glob.h>
#include <sys/stat.h>

enum { USUAL_STEPS = 6, MOST_RUN_BYTES = 1 << 18, MOST_RUN_WORK = 2000000 };

static void run_one_input(Model *model) {
    size_t steps = model->steps ? model->steps : USUAL_STEPS, bytes = run_bytes_per_input(model, steps, KEEP_ALL);
    double window = 1;
    for (size_t l = 0; l < model->layer_count; l++)
        window = MAX(window, (double)model->layers[l].window.size);
    if (bytes > MOST_RUN_BYTES || model_work(model, steps) + window * (double)bytes > MOST_RUN_WORK)
        return;
    Error error;
    Engine *engine = engine_new(model, KERNEL_BEST);
    Run *run = run_new(engine, 1, steps, KEEP_ALL, &error);
    if (run) {
        float *x = NEW(float, steps * model->features), *out = NEW(float, run_output_size(run));
        for (size_t k = 0; k < steps * model->features; k++)
            x[k] = (float)(k % 3);
        run_set_input(run, 0, x);
        run_forward(run);
        run_output(run, 0, out);
        free(out);
        out = NEW(float, run_readout_steps(run) * model_output_width(model));
        if (run_readout_steps(run) <= USUAL_STEPS * USUAL_STEPS)
            run_readout(run, 0, out);
        free(out);
        free(x);
    }
    run_free(run);
    engine_free(engine);
}

static bool read_and_run(Blob *input, const char *path) {
    Error error = {0};
    Model *model = model_read(input, &(ModelOptions){path}, &error);
    REQUIRE(model || *error.message);
    if (model)
        run_one_input(model);
    model_release(model);
    return model != NULL;
}

bool fuzz_model(Blob *input, UNUSED const char *path) {
    return read_and_run(input, STOCK "input");
}

// On the heap, where ASan sees a read past the end.
static Blob *take_file(Slice *rest) {
    static const char SEPARATOR[] = "\n--next file--\n";
    size_t size = 0, length = sizeof SEPARATOR - 1;
    while (size < rest->size && (rest->size - size < length || memcmp(rest->bytes + size, SEPARATOR, length) != 0))
        size++;
    Blob *file = blob_adopt(duplicate(rest->bytes, size, 1), size);
    *rest = slice_from(*rest, MIN(size + length, rest->size));
    return file;
}

static void write_file(const char *path, const Blob *file) {
    FILE *stream = fopen(path, "wb");
    REQUIRE(stream && fwrite(file->bytes, 1, file->size, stream) == file->size && fclose(stream) == 0);
}

// Three files in one: the metadata or the graph, the checkpoint's index, and its data.
bool fuzz_saved_model(Blob *input, UNUSED const char *path) {
    Slice rest = slice_of(input), value;
    Blob *protobuf = take_file(&rest), *index = take_file(&rest), *data = take_file(&rest);
    Error error;
    table_find(index, "layer_with_weights-1", &value, &error);
    mkdir("variables", S_IRWXU);
    write_file("variables/variables.index", index);
    write_file("variables/variables.data-00000-of-00001", data);
    bool opened = read_and_run(protobuf, blob_starts(protobuf, "\b", 1) ? "saved_model.pb" : "keras_metadata.pb");
    blob_release(protobuf);
    blob_release(index);
    blob_release(data);
    return opened;
}

// Two files in one: model.json and weights.bin.
bool fuzz_tfjs(Blob *input, UNUSED const char *path) {
    Slice rest = slice_of(input);
    Blob *json = take_file(&rest), *weights = take_file(&rest);
    write_file("weights.bin", weights);
    bool opened = is_tfjs(json) && read_and_run(json, "model.json");
    blob_release(json);
    blob_release(weights);
    return opened;
}

// A fixture whose weights are lent to every config that has as many layers, so that no input waits for libhdf5.
typedef struct {
    cJSON *config;
    KerasLayers list;
} WeightSource;

static WeightSource *sources;
static size_t source_count;

static void add_source(const char *path) {
    Error error;
    Strings config = {0};
    WeightSource source = {0};
    Blob *blob = blob_open(path, &error);
    Hdf5 *file = blob ? hdf5_open(slice_of(blob), path, &error) : NULL;
    REQUIRE_OK(file && hdf5_strings(file, "/", "model_config", &config, &error), error);
    if (config.count) {
        source.config = json_parse(config.items[0], strlen(config.items[0]), &error);
        if (keras_list_layers(source.config, &source.list, &error))
            REQUIRE_OK(keras_load_weights(&(KerasFiles){{file}, 1}, &source.list, &(KerasWriter){0}, &error), error);
        APPEND(sources, source_count, source);
    }
    strings_free(&config);
    hdf5_close(file);
    blob_release(blob);
}

static void find_sources(void) {
    glob_t found;
    REQUIRE(glob(source_path("tests/fixtures/zoo/keras*/model.h5"), 0, NULL, &found) == 0);
    for (size_t k = 0; k < found.gl_pathc; k++)
        add_source(found.gl_pathv[k]);
    globfree(&found);
}

static bool build_with(const cJSON *config, KerasLayers *list, const KerasLayers *source, KerasWriter writer) {
    for (size_t k = 0; k < list->count; k++) {
        list->layers[k].arrays = source->layers[k].arrays;
        list->layers[k].array_count = source->layers[k].array_count;
    }
    Error error;
    Model *model = model_new("input", "keras");
    bool ok = keras_build(model, config, list, writer, &error) && model_finish(model, &error);
    if (ok)
        run_one_input(model);
    model_release(model);
    for (size_t k = 0; k < list->count; k++) {
        list->layers[k].arrays = NULL;
        list->layers[k].array_count = 0;
    }
    return ok;
}

bool fuzz_keras(Blob *input, const char *path) {
    static const KerasWriter writers[] = {{KERAS_RELEASE(1, 2), .on_theano = true},
                                          {KERAS_RELEASE(2, 2)},
                                          {KERAS_RELEASE(2, 15), .in_tensorflow = true},
                                          {KERAS_RELEASE(3, 0)},
                                          {KERAS_RELEASE(3, 15)}};
    (void)path;
    if (!sources)
        find_sources();
    Error error;
    KerasLayers list = {0};
    cJSON *config = json_parse((const char *)input->bytes, input->size, &error);
    bool flat = config && keras_list_layers(config, &list, &error), built = false;
    for (size_t k = 0; flat && k < list.count; k++)
        keras_count_arrays(list.layers[k].entry);
    for (size_t k = 0; flat && !built && k < source_count; k++)
        built = sources[k].list.count == list.count &&
                build_with(config, &list, &sources[k].list, writers[input->size % COUNT_OF(writers)]);
    keras_layers_free(&list);
    cJSON_Delete(config);
    return built;
}
