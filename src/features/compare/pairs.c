// Choosing what to compare.
#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

void go_to_parting(Workspace *workspace) {
    const Pair *pair = &comparison_of(workspace)->pair;
    if (pair->count && pair->parting != NOT_FOUND)
        workspace_set_step(workspace, pair_step(pair, pair->parting));
}

void show_comparison(Workspace *workspace) {
    workspace_set_view(workspace, "compare");
    comparison_refresh(workspace, true);
    go_to_parting(workspace);
}

bool compare_pair(Workspace *workspace, SampleRef original, SampleRef other, Error *error) {
    if (!workspace_set_input(workspace, other.source, other.position, error))
        return false;
    workspace_set_original(workspace, original);
    show_comparison(workspace);
    return true;
}

void compare_with_mutant(Workspace *workspace, MutantSpec spec) {
    const Model *model = workspace->session->model;
    char *name = mutant_spec_name(model, spec);
    set_compared_mutant(workspace, name);
    free(name);
    size_t rnn;
    if (model_find_rnn(model, site_name(model, spec.site), &rnn, &(Error){0}))
        workspace_set_rnn(workspace, rnn);
}

Dataset *session_open_beside(const Session *session, const char *path, Error *error) {
    Setup setup = setup_borrow(&session->setup);

    arguments_set(&setup.options, "beside", path);
    Dataset *data = setup_open_data(&setup, "beside", session->model, error);
    arguments_free(&setup.options);
    if (data && !task_check_labels(&session->task, data, error)) {
        dataset_release(data);
        return NULL;
    }
    if (data) {
        data->is_derived = true;
        char *name = string_copy(path_name(path));
        free(data->path);
        data->path = name;
    }
    return data;
}

// "7 → 2", of the last output row. The explorer waits for these, so they stop after about a tenth of a second's work.
static Phrase answer_change(const Session *session, Run *run, const Sample *seed, const Sample *test) {
    static const uint64_t MOST_WORK = 3000000000;
    if (!run || run->multiply_adds > MOST_WORK)
        return (Phrase){""};
    run_set_sample(run, 0, seed);
    run_set_sample(run, 1, test);
    run_forward(run);
    const Activations *output = run_output_activations(run);
    return phrase("%.28s → %.28s", session_answer(session, activations_row(output, output->shape.steps - 1, 0)).text,
                  session_answer(session, activations_row(output, output->shape.steps - 1, 1)).text);
}

void list_finds(Workspace *workspace, Dataset *finds, Report *report) {
    enum { MOST_LISTED = 2000 };
    const Session *session = workspace->session;
    dataset_retain(finds);
    dataset_release(comparison_of(workspace)->finds);
    comparison_of(workspace)->finds = finds;
    report_row(report, "test\tfrom input\tdistance\tanswer\t\t");
    Run *run = run_new(session->engine, 2, finds->steps, KEEP_OUTPUTS, &(Error){0});
    // A suite begins with its seeds, which would bury the tests that fool the model.
    double *fools = NEW(double, finds->count);
    size_t *order = NEW(size_t, finds->count);
    for (size_t position = 0; position < finds->count; position++)
        fools[position] = sample_is_adversarial((SampleRef){finds, position});
    order_descending(fools, finds->count, order);
    bool all_fool = finds->count && fools[order[finds->count - 1]] > 0;
    for (size_t k = 0; k < MIN(finds->count, MOST_LISTED); k++) {
        size_t position = order[k];
        SampleRef find = {finds, position}, original = session_original(session, find);
        double distance = NAN;
        Phrase answers = {""};
        if (original.source && original.source->steps == finds->steps) {
            Sample seed = sample_of(original.source, original.position), test = sample_of(finds, position);
            distance = sample_distance(finds, &seed, &test);
            answers = answer_change(session, run, &seed, &test);
            sample_free(&seed);
            sample_free(&test);
        }
        report_row(report, "%zu\t%s\t%.3f\t%s\t%s\t%s", position,
                   original.source ? sample_name(session, original).text : "-", distance, answers.text,
                   sample_is_adversarial(find) && !all_fool ? "adversarial" : "",
                   session_caption(finds, position).text);
        report_action(report, "pair %zu", position);
    }
    run_free(run);
    free(fools);
    free(order);
}

void show_finds_page(Workspace *workspace, const char *title, Dataset *finds) {
    Report report = report_new();
    list_finds(workspace, finds, &report);
    workspace_show(workspace, title, &report);
}
