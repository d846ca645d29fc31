#include "features/predict/predict.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/formats/array_file.h"

#include <math.h>
#include <string.h>

enum { MOST_ATTENTIONS = 16 };

// Each signal as [inputs][steps][units], then the read-out, then each attention as [inputs][queries][steps].
typedef struct {
    size_t rnn, signal_count, attention_count;
    Signal signals[SIGNALS];
    NamedArray arrays[SIGNALS + 1 + MOST_ATTENTIONS];
    float *values[SIGNALS + 1 + MOST_ATTENTIONS];
    Phrase names[MOST_ATTENTIONS];
} Traces;

static bool add_array(Traces *traces, size_t slot, const char *name, const size_t shape[3], Error *error) {
    traces->values[slot] = allocate_checked(shape[0] * shape[1], shape[2] * sizeof(float), error);
    traces->arrays[slot] = (NamedArray){name, array_of(TYPE_F32, traces->values[slot], 3, shape)};
    return traces->values[slot] != NULL;
}

static size_t array_count(const Traces *traces) {
    return traces->signal_count + 1 + traces->attention_count;
}

// The first is `attention`, and the others are numbered from 1.
static bool add_attentions(Traces *traces, const Run *run, size_t inputs, Error *error) {
    for (size_t k = 0; k < MIN(run->model->attention_count, MOST_ATTENTIONS); k++) {
        size_t slot = array_count(traces), steps = run_attention_steps(run, k);
        traces->names[traces->attention_count++] = k ? phrase("attention_%zu", k) : phrase("attention");
        if (!add_array(traces, slot, traces->names[k].text, (size_t[]){inputs, run_attention_queries(run, k), steps},
                       error))
            return false;
    }
    return true;
}

// `run` gives the shapes.
static bool add_arrays(Traces *traces, const Run *run, Inputs inputs, Error *error) {
    const Model *model = run->model;
    size_t readout_steps = run_readout_steps(run);
    if (inputs.count > 1 && !outputs_fit(model, size_product(inputs.count, readout_steps), error))
        return false;
    const Layer *layer = rnn_layer(model, traces->rnn);
    size_t shape[] = {inputs.count, run_rnn_steps(run, traces->rnn), layer->units};
    for (Signal signal = 0; signal < SIGNALS; signal++) {
        if (!layer_has_signal(layer, signal))
            continue;
        traces->signals[traces->signal_count] = signal;
        if (!add_array(traces, traces->signal_count++, signal_info(signal)->name, shape, error))
            return false;
    }
    shape[1] = readout_steps;
    shape[2] = model_output_width(model);
    return add_array(traces, traces->signal_count, "readout", shape, error) &&
           add_attentions(traces, run, inputs.count, error);
}

static bool traces_init(Traces *traces, const BatchPass *pass, Error *error) {
    Run *run = run_new(pass->engine, 1, pass->inputs.steps, pass->keep, error);
    bool ok = run && add_arrays(traces, run, pass->inputs, error);
    run_free(run);
    return ok;
}

// Pooling has no axis of queries.
static bool is_pooling(const Traces *traces, const Model *model, size_t slot) {
    return slot > traces->signal_count && model->attentions[slot - traces->signal_count - 1].is_pooling;
}

static float *trace_row(const Traces *traces, size_t slot, size_t position, size_t step) {
    const size_t *shape = traces->arrays[slot].array.shape;
    return traces->values[slot] + (position * shape[1] + step) * shape[2];
}

static void keep_block(void *context, Run *run, size_t first, UNUSED size_t worker) {
    Traces *traces = context;
    size_t bytes = rnn_layer(run->model, traces->rnn)->units * sizeof(float);
    for (size_t input = 0; input < run->count; input++) {
        for (size_t s = 0; s < traces->signal_count; s++)
            for (size_t step = 0; step < run_rnn_steps(run, traces->rnn); step++)
                memcpy(trace_row(traces, s, first + input, step),
                       run_signal(run, traces->rnn, traces->signals[s], step, input), bytes);
        run_readout(run, input, trace_row(traces, traces->signal_count, first + input, 0));
        for (size_t k = 0; k < traces->attention_count; k++)
            run_attention(run, k, input, trace_row(traces, traces->signal_count + 1 + k, first + input, 0));
    }
}

// Text can take far longer to write than the traces took to make.
static bool goes_on(FILE *stream, const Progress *progress) {
    return !ferror(stream) && !progress_cancelled(progress);
}

static void write_csv(FILE *stream, const Traces *traces, const Dataset *data, const Progress *progress) {
    const size_t *shape = traces->arrays[0].array.shape;
    fputs("input,step,unit", stream);
    for (size_t s = 0; s < traces->signal_count; s++)
        fprintf(stream, ",%s", traces->arrays[s].name);
    for (size_t k = 0; k < shape[0] * shape[1] * shape[2] && goes_on(stream, progress); k++) {
        fprintf(stream, "\n%zu,%zu,%zu", dataset_index(data, k / shape[2] / shape[1]), k / shape[2] % shape[1],
                k % shape[2]);
        for (size_t s = 0; s < traces->signal_count; s++)
            fprintf(stream, ",%.7g", traces->values[s][k]);
    }
    fputc('\n', stream);
}

// By hand, because cJSON would need some 80 bytes a number.
static void write_json(FILE *stream, const Traces *traces, const Model *model, const Progress *progress) {
    for (size_t s = 0; s < array_count(traces); s++) {
        bool flat = is_pooling(traces, model, s);
        const size_t *shape = traces->arrays[s].array.shape;
        fprintf(stream, "%s\"%s\":", s ? ",\n" : "{", traces->arrays[s].name);
        for (size_t k = 0; k < shape[0] * shape[1] * shape[2] && goes_on(stream, progress); k++) {
            fputs(k == 0                           ? (flat ? "[[" : "[[[")
                  : k % (shape[1] * shape[2]) == 0 ? (flat ? "],\n[" : "]],\n[[")
                  : k % shape[2] == 0              ? "],["
                                                   : ",",
                  stream);
            fputs(isfinite(traces->values[s][k]) ? phrase("%.7g", traces->values[s][k]).text : "null", stream);
        }
        fputs(flat ? "]]" : "]]]", stream);
    }
    fputs("}\n", stream);
}

static bool write_npz(Traces traces, const Model *model, const char *path, Error *error) {
    for (size_t s = 0; s < array_count(&traces); s++) {
        Array *array = &traces.arrays[s].array;
        if (is_pooling(&traces, model, s))
            *array = array_of(TYPE_F32, array->bytes, 2, (size_t[]){array->shape[0], array->shape[2]});
    }
    return npz_write(path, traces.arrays, array_count(&traces), error);
}

static bool write_traces(const Traces *traces, const Request *request, Error *error) {
    if (path_has_extension(request->out, ".npz"))
        return write_npz(*traces, request->session->model, request->out, error);
    Output output;
    if (!output_open(&output, request->out, error))
        return false;
    if (path_has_extension(request->out, ".csv"))
        write_csv(output.stream, traces, request->session->data, request->workers.progress);
    else
        write_json(output.stream, traces, request->session->model, request->workers.progress);
    if (!progress_cancelled(request->workers.progress))
        return output_commit(&output, error);
    output_abandon(&output);
    return FAIL(error, "cancelled; nothing was written");
}

// The first input, a row a step: each gate's mean over the units, and each other signal's mean size.
static void report_summary(const Traces *traces, const Session *session, Report *report) {
    const size_t *shape = traces->arrays[0].array.shape;
    cJSON *summary = cJSON_AddArrayToObject(report->json, "summary");
    Text row = {0};
    for (size_t s = 0; s < traces->signal_count; s++)
        text_add(&row, signal_info(traces->signals[s])->is_gate ? "\tmean %s" : "\tmean |%s|", traces->arrays[s].name);
    report_row(report, "step%s\tread-out", text_string(&row));
    for (size_t step = 0; step < shape[1]; step++) {
        cJSON *entry = json_append_object(summary);
        text_free(&row);
        for (size_t s = 0; s < traces->signal_count; s++) {
            double mean = 0;
            for (size_t unit = 0; unit < shape[2]; unit++)
                mean += fabsf(trace_row(traces, s, 0, step)[unit]) / (double)shape[2];
            text_add(&row, "\t%.3f", mean);
            cJSON_AddItemToObject(entry, traces->arrays[s].name, json_float((float)mean));
        }
        size_t last = traces->signal_count, at = step_scaled(step, shape[1], traces->arrays[last].array.shape[1]);
        report_row(report, "%zu%s\t%s", step, text_string(&row),
                   shown(session_answer(session, trace_row(traces, last, 0, at)).text).text);
        report_action(report, "input %zu; goto %zu", dataset_index(session->data, 0), step);
    }
    text_free(&row);
    report_end_table(report);
    strings_add(&report->notes, "this sums up input %zu; --out FILE.npz writes every unit of every input",
                dataset_index(session->data, 0));
}

bool run_trace(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    Traces traces = {request->rnn};
    BatchPass pass = {session->engine,
                      inputs_of_dataset(session->data),
                      keep_for_readout(session->model, KEEP_RNN(request->rnn)),
                      keep_block,
                      &traces,
                      "tracing"};
    if (!request->out)
        pass.inputs.count = 1;
    size_t done = 0;
    bool ok = traces_init(&traces, &pass, error) && batch_pass_run(&pass, request->workers, &done, error) &&
              (done == pass.inputs.count || FAIL(error, "cancelled; nothing was written")) &&
              (!request->out || write_traces(&traces, request, error));
    if (ok) {
        if (!request->out)
            report_summary(&traces, session, report);
        report_string(report, "layer", session->model->rnns[request->rnn].name);
        report_number(report, "count", (double)done);
        report_number(report, "steps", (double)traces.arrays[0].array.shape[1]);
        report_number(report, "units", (double)traces.arrays[0].array.shape[2]);
    }
    for (size_t s = 0; s < array_count(&traces); s++)
        free(traces.values[s]);
    return ok;
}
