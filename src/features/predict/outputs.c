// Every output of a model, each as its framework would give it.
#include "features/predict/predict.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/array_file.h"

#include <string.h>

size_t port_sizes(const Port *port, Shape shape, size_t *sizes) {
    if (!port->rank) {
        sizes[0] = shape.steps;
        sizes[shape.is_sequence] = shape.width;
        return 1 + shape.is_sequence;
    }
    size_t stated = 1;
    for (size_t axis = 0; axis < port->rank; axis++)
        stated *= MAX(port->dimensions[axis], 1);
    for (size_t axis = 0; axis < port->rank; axis++)
        sizes[axis] = port->dimensions[axis] ? port->dimensions[axis] : shape.steps * shape.width / stated;
    return port->rank;
}

static void keep_outputs(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const NamedArray *arrays = context;
    for (size_t k = 0; k < run->model->output_count; k++) {
        const Activations *output = &run->activations[run->model->outputs[k].value];
        Shape shape = output->shape;
        float *row = (float *)arrays[k].array.bytes + first * shape.steps * shape.width;
        for (size_t input = 0; input < run->count; input++)
            for (size_t step = 0; step < shape.steps; step++, row += shape.width)
                memcpy(row, activations_row(output, step, input), shape.width * sizeof(float));
    }
}

static bool make_array(const Port *port, Shape shape, size_t count, NamedArray *named, Error *error) {
    size_t sizes[MAX_RANK + 1] = {count}, rank = 1 + port_sizes(port, shape, sizes + 1);
    float *values = allocate_checked(count, shape.steps * shape.width * sizeof(float), error);
    if (!values)
        return false;
    *named = (NamedArray){port->name, array_of(TYPE_F32, values, MIN(rank, MAX_RANK), sizes)};
    if (array_size(&named->array) != count * shape.steps * shape.width)
        named->array = array_of(TYPE_F32, values, 3, (size_t[]){count, shape.steps, shape.width});
    named->array.owner = blob_adopt(values, array_bytes(&named->array));
    return true;
}

bool write_outputs(const Request *request, Error *error) {
    const Session *session = request->session;
    const Model *model = session->model;
    size_t count = session->data->count, done = 0;
    Shape shapes[MAX_LAYERS + 1];
    NamedArray *arrays = NEW(NamedArray, model->output_count);
    bool ok = model_shapes(model, session->data->steps, shapes, error) &&
              outputs_fit(model, size_product(count, shapes[model->layer_count].steps), error);
    for (size_t k = 0; ok && k < model->output_count; k++)
        ok = make_array(&model->outputs[k], shapes[model->outputs[k].value], count, &arrays[k], error);
    BatchPass pass = {session->engine, inputs_of_dataset(session->data), KEEP_NONE, keep_outputs, arrays, "writing"};
    ok = ok && batch_pass_run(&pass, request->workers, &done, error) &&
         (done == count || FAIL(error, "cancelled; nothing was written")) &&
         npz_write(request->out, arrays, model->output_count, error);
    for (size_t k = 0; k < model->output_count; k++)
        array_free(&arrays[k].array);
    free(arrays);
    return ok;
}
