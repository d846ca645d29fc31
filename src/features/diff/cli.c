// Why does this copy of my model give other answers, and what did fine-tuning change?
#include "features/diff/diff.h"
#include "rnnscope/base/file.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/sides.h"

#include <string.h>

const Option diff_options[] = {
    {"other", OPTION_FILE, "FILE", "OTHER, as an option: a model or a setup file"},
    {"other-head", OPTION_NAMES, "SPEC", "--head, for OTHER"},
    {"other-architecture", OPTION_FILE, "FILE", "--architecture, for OTHER"},
    {"fail-under", OPTION_NUMBER, "SHARE", "exit with status 3 if a smaller share of the answers agree"},
    {0},
};

void diff_free(Diff *diff) {
    if (!diff)
        return;
    findings_free(&diff->findings);
    strings_free(&diff->notes);
    causes_free(&diff->causes);
    differences_free(&diff->differences);
    matching_free(&diff->matching);
    task_free(&diff->task);
    if (diff->pair.other_stream)
        carried_return(&diff->other_stream);
    dataset_release(diff->data);
    engine_free(diff->other_engine);
    free(diff);
}

static Model *open_other_as(const Arguments *options, const char *main_input, const char *output, Error *error) {
    Arguments arguments = {0};
    arguments_set(&arguments, "main-input", main_input);
    arguments_set(&arguments, "output", output);
    strings_add(&arguments.operands, "%s", argument(options, "other"));
    arguments_set(&arguments, "head", argument(options, "other-head"));
    arguments_set(&arguments, "architecture", argument(options, "other-architecture"));
    Setup setup;
    Model *model = setup_resolve(&setup, &arguments, false, error) ? setup_open_model(&setup, error) : NULL;
    if (!model && (strstr(error->message, "--head") || strstr(error->message, "--architecture")))
        error_prefix(error, "OTHER, which takes --other-head and --other-architecture");
    setup_free(&setup);
    arguments_free(&arguments);
    return model;
}

// The port of that name, or else in that place: a converter may rename them, but keeps their order.
static size_t port_like(const Port *ports, size_t count, const Port *given, size_t given_count, size_t index) {
    for (size_t k = 0; k < count; k++)
        if (string_equal(ports[k].name, given[index].name))
            return k;
    return count == given_count ? index : NOT_FOUND;
}

// With the main input and the output under study that the model has.
static Model *open_other(const Arguments *options, const Model *model, Error *error) {
    Model *first = open_other_as(options, NULL, NULL, error);
    if (!first)
        return NULL;
    size_t input = port_like(first->inputs, first->input_count, model->inputs, model->input_count, model->main_input);
    size_t output = port_like(first->outputs, first->output_count, model->outputs, model->output_count, model->output);
    input = input == NOT_FOUND ? first->main_input : input;
    output = output == NOT_FOUND ? first->output : output;
    if (input == first->main_input && output == first->output)
        return first;
    Model *other = open_other_as(options, first->inputs[input].name, first->outputs[output].name, error);
    model_release(first);
    return other;
}

// The files' names, unless those are alike or too long for a sentence.
static void name_models(Diff *diff) {
    enum { LONGEST = 28 };
    const char *a = path_name(diff->models[0]->path), *b = path_name(diff->models[1]->path);
    bool usable = !string_equal(a, b) && MAX(string_width(a), string_width(b)) <= LONGEST;
    diff->names[0] = shown(usable ? a : "MODEL");
    diff->names[1] = shown(usable ? b : "OTHER");
}

// Each model carries its own state. An export seldom says that it is stateful, so it carries as the model does.
static bool carry_other(Diff *diff, Error *error) {
    Model *other = engine_model(diff->other_engine);
    if (!dataset_is_stream(dataset_whole(diff->data))) {
        if (model_is_stateful(other) && !dataset_carries_state(diff->data))
            strings_add(&diff->notes, "%s is stateful, but each input starts from zeros (--state carry changes it)",
                        diff->names[1].text);
        return true;
    }
    if (!model_is_stateful(other)) {
        other->batch = diff->models[0]->batch;
        for (const LayerPair *pair = diff->matching.pairs; pair < diff->matching.pairs + diff->matching.count; pair++)
            other->layers[pair->layer[1]].stateful = diff->models[0]->layers[pair->layer[0]].stateful;
    }
    if (!model_check_carries(other, error))
        return false;
    diff->other_stream = carried_borrow(diff->data, diff->other_engine);
    diff->pair.other_stream = &diff->other_stream;
    return true;
}

static bool open_pair(const Request *request, Diff *diff, Error *error) {
    const Session *session = request->session;
    const Model *model = session->model;
    Model *opened = open_other(request->options, model, error);
    if (!opened)
        return false;
    Sides *sides = sides_new(model);
    sides_bind(sides, opened);
    bool fed = sides_check_model(sides, opened, error);
    sides_release(sides);
    if (!fed) {
        model_release(opened);
        return false;
    }
    Model *other = model_ending_like(opened, model);
    diff->other_ending = model_output_activation(opened);
    diff->other_engine = engine_new(other, KERNEL_BEST);
    diff->models[0] = model;
    diff->models[1] = other;
    model_release(opened);
    model_release(other); // the engine holds it
    name_models(diff);
    if (other->features != model->features)
        return FAIL(error, "%s: reads %s a step, and %s reads %zu; diff needs two models of the same inputs",
                    other->path, counted(other->features, "value").text, model->path, model->features);
    for (size_t k = 0; k < other->assumptions.count; k++)
        strings_add(&diff->notes, "assumed of %s: %s", diff->names[1].text, other->assumptions.items[k]);
    diff->generated = !session->data;
    diff->data = session->data ? dataset_retain(session->data) : inputs_for_both(model, other, request->seed, error);
    if (!diff->data || !setup_open_task(request->setup, model, diff->data, &diff->task, error))
        return false;
    diff->matching = match_layers(model, other);
    diff->pair = (ModelPair){{session->engine, diff->other_engine}, &diff->matching, diff->data, {&diff->task}};
    diff->pair.oracle.delta = session_oracle_or_any(session, request->settings).delta;
    if (diff->generated)
        strings_add(&diff->notes, "no DATA was given, so the inputs are generated from --seed; yours may differ more");
    return carry_other(diff, error);
}

bool run_diff(const Request *request, Report *report, Error *error) {
    double least = argument_number(request->options, "fail-under", NAN);
    if (least > 1)
        return FAIL_USAGE(error, "--fail-under takes a share from 0 to 1, such as 0.99");
    Diff *diff = *(Diff **)request->result = NEW(Diff, 1);
    if (!open_pair(request, diff, error) ||
        !differences_measure(&diff->pair, NULL, diff->data->count, request->workers, &diff->differences, error) ||
        !causes_find(&diff->pair, &diff->differences, request->workers, &diff->causes, error))
        return false;
    diff->findings = diff_findings(diff);
    report_diff(diff, report);
    if (request->out && !write_diff(diff, request->out, error))
        return false;
    if (isnan(least) || diff_agreement(diff) >= least)
        return true;
    if (diff->differences.outputs_compared)
        error_set(error, STATUS_MISSED, "%.6g of the answers agree, which is under %g", diff_agreement(diff), least);
    else
        error_set(error, STATUS_MISSED, "the outputs have different shapes, so no answers agree");
    return false;
}
