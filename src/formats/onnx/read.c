// Opens an ONNX file. onnx.h says how its graph becomes layers.
#include "formats/onnx/onnx.h"
#include "formats/protobuf.h"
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

bool onnx_read_graph(Graph *graph, Error *error) {
    graph->weights.room = MAX_ONNX_WEIGHTS;
    bool ok = onnx_prepare_graph(graph, error);
    graph->work = MAX_ONNX_VISITS + 16 * (MAX_ONNX_WEIGHTS - graph->weights.room);
    ok = ok && onnx_follow(graph, graph->model, error);
    if (ok && graph->quantised)
        note_quantised(graph->model, graph->quantised, true);
    if (!ok && graph->input_count && !graph->has_node && !graph->has_cell && !error->past_limit)
        FAIL_WITHIN(error, "has no recurrent node (LSTM, GRU or RNN), and no steps were found that spell one out");
    if (!ok && graph->format)
        FAIL_WITHIN(error, "in its %s graph", graph->format);
    arena_free(&graph->weights);
    free((void *)graph->inputs);
    free(graph->slots);
    free(graph->locals);
    return ok;
}

static bool read_file(const Blob *blob, const Onnx__File *file, Model *model, Error *error) {
    Graph graph = {blob, model};
    for (size_t k = 0; file && k < file->n_opsets; k++)
        if (!file->opsets[k]->domain[0] || string_equal(file->opsets[k]->domain, "ai.onnx"))
            graph.opset = file->opsets[k]->version;
    if (!graph.opset || !file->graph)
        return FAIL(error, ONNX_DAMAGED);
    if (graph.opset < FIRST_OPSET)
        return FAIL(error, "uses ONNX opset %lld; export it again with opset %d or later", (long long)graph.opset,
                    FIRST_OPSET);
    graph.body = file->graph;
    return onnx_read_graph(&graph, error);
}

bool onnx_read(Blob *blob, UNUSED const ModelOptions *options, Model *model, Error *error) {
    if (!within_limit(blob->size, INT_MAX, "bytes", "export it with its weights as external data", error))
        return false;
    Text stripped = {0};
    Budget budget = {.most = MAX_ONNX_GRAPH_BYTES};
    bool ok = onnx_strip_weights(blob, &stripped, error);
    Onnx__File *file =
        ok ? protobuf_parse(&onnx__file__descriptor, text_string(&stripped), stripped.length, &budget) : NULL;
    text_free(&stripped);
    ok = ok && budget_check(budget, ONNX_UNROLLED, error) && read_file(blob, file, model, error);
    protobuf_free(file);
    return ok;
}
