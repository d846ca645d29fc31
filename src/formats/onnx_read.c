// Opens an ONNX file. onnx.h says how its graph becomes a chain.
#include "formats/onnx.h"
#include "formats/readers.h"

#include <limits.h>
#include <string.h>

// Before this opset, broadcasting and the recurrent operators follow other rules.
enum { FIRST_OPSET = 7 };

// The format has no magic number. Writers start with field 1, a small version, and go on to field 2 to 8.
bool is_onnx(const Blob *blob) {
    static const uint8_t tags[] = {0x12, 0x1A, 0x22, 0x28, 0x32, 0x3A, 0x42};
    return blob->size > 3 && blob->bytes[0] == 0x08 && blob->bytes[1] < 0x40 &&
           memchr(tags, blob->bytes[2], sizeof tags);
}

static bool read_file(const Onnx__File *file, Model *model, Error *error) {
    Graph graph = {.path = model->path, .weights.room = MAX_ELEMENTS, .work = (size_t)4 * MAX_ELEMENTS};
    for (size_t k = 0; file && k < file->n_opsets; k++)
        if (!file->opsets[k]->domain[0] || string_equal(file->opsets[k]->domain, "ai.onnx"))
            graph.opset = file->opsets[k]->version;
    if (!graph.opset || !file->graph)
        return FAIL(error, "is a damaged or incomplete ONNX file; export or copy it again");
    if (graph.opset < FIRST_OPSET)
        return FAIL(error, "uses ONNX opset %lld; export it again with opset %d or later", (long long)graph.opset,
                    FIRST_OPSET);
    graph.body = file->graph;
    bool ok = onnx_survey(&graph, &model->assumptions, error) && onnx_follow(&graph, model, error);
    arena_free(&graph.weights);
    free(graph.slots);
    return ok;
}

bool onnx_read(Blob *blob, const ModelOptions *options, Model *model, Error *error) {
    if (options->head)
        return FAIL_USAGE(error, "an ONNX graph says what follows its recurrent layers; leave out --head");
    Onnx__File *file = blob->size <= INT_MAX ? onnx__file__unpack(NULL, blob->size, blob->bytes) : NULL;
    bool ok = read_file(file, model, error);
    onnx__file__free_unpacked(file, NULL);
    return ok;
}
