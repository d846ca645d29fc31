#include "features/memory/memory.h"

#include "app/oracle.h"
#include "rnnscope/base/file.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

enum { ROWS_LISTED = 16 };
static const float FEW_ANSWERS = 0.05F;

const Option memory_options[] = {
    {"count", OPTION_COUNT, "N", "the most inputs to use, evenly spread (default 200, or fewer for a large model)"},
    {0},
};

bool measure_memory(const Request *request, Recall *recall, Error *error) {
    const Session *session = request->session;
    Oracle oracle;
    *recall = (Recall){0};
    return session_oracle(session, request->settings, &oracle, error) &&
           recall_measure(session->engine, session->data, &oracle, request->cell,
                          argument_size(request->options, "count", 0), request->workers, recall, error);
}

// NOT_FOUND if so many never are.
static size_t step_when_decided(const Recall *recall, float share) {
    for (size_t part = 0; part < recall->parts; part++)
        if (recall->decided[part] >= share)
            return recall_steps(recall, part).end - 1;
    return NOT_FOUND;
}

// The last step before which everything can be forgotten, there and at every earlier step, for no more than `bearable`.
static size_t first_needed_step(const Recall *recall, const float *costs, float bearable) {
    size_t part = 0;
    while (part + 1 < recall->parts && costs[part + 1] <= bearable)
        part++;
    return recall_steps(recall, part).begin;
}

static void describe_deciding(const Recall *recall, Strings *sentences) {
    size_t half = step_when_decided(recall, 0.5F), most = step_when_decided(recall, 0.9F);
    double undecided = 100 * (1 - recall->decided[recall->parts - 1]);
    if (half == NOT_FOUND)
        strings_add(sentences, "%.0f%% of the answers end as a toss-up.", undecided);
    else if (most == NOT_FOUND)
        strings_add(sentences, "Half the answers are settled by step %zu; %.0f%% end as a toss-up.", half, undecided);
    else if (half == most)
        strings_add(sentences, "Most answers settle only at step %zu.", most);
    else
        strings_add(sentences, "Half the answers are settled by step %zu, and nine in ten by step %zu.", half, most);
}

static Phrase wipe_cost(const Recall *recall, float cost) {
    return recall->moved ? phrase("moves the output by %.2g", cost) : phrase("changes %.0f%%", 100 * cost);
}

static void describe_forgetting(const Model *model, const Recall *recall, Strings *sentences) {
    const float *costs = recall->moved ? recall->moved : recall->lost;
    size_t worst = index_of_largest(costs, recall->parts);
    float bearable = recall->moved ? costs[worst] / 10 : FEW_ANSWERS;
    size_t first = first_needed_step(recall, costs, bearable);
    bool forwards = true;
    for (size_t cell = 0; cell < model->cell_count; cell++)
        forwards = forwards && !cell_direction(model, cell)->reads_backwards;
    if (costs[worst] <= bearable) {
        strings_add(sentences, "No wipe of the state that was tried %s.",
                    recall->moved ? "moves the output" : "changes more than 5%");
        return;
    }
    if (forwards && first)
        strings_add(sentences, "The last %s will do: forgetting all before step %zu %s or less.",
                    counted(recall->steps - first, "step").text, first, wipe_cost(recall, bearable).text);
    else if (forwards)
        strings_add(sentences, "It needs the very start: forgetting all before step %zu %s.",
                    recall_steps(recall, 1).begin, wipe_cost(recall, costs[1]).text);
    strings_add(sentences, "A wipe costs most at step %zu, where it %s.", recall_steps(recall, worst).begin,
                wipe_cost(recall, costs[worst]).text);
}

static void describe_units(const Model *model, const Recall *recall, Strings *sentences) {
    size_t holding = 0;
    while (holding < recall->units && !isnan(recall->ages[recall->order[holding]]))
        holding++;
    if (cell_layer(model, recall->cell)->kind == LAYER_RNN) {
        strings_add(sentences, "This layer has no gates, so each step writes its units anew.");
        return;
    }
    if (holding)
        strings_add(sentences, "Unit %zu ends with the oldest memory, %.1f steps old%s.", recall->order[0],
                    recall->ages[recall->order[0]],
                    holding > 2 ? phrase("; the median is %.1f", recall->ages[recall->order[holding / 2]]).text : "");
    if (holding < recall->units)
        strings_add(sentences, "%zu of %s end empty.", recall->units - holding, counted(recall->units, "unit").text);
}

Strings memory_findings(const Model *model, const Recall *recall) {
    Strings sentences = {0};
    describe_deciding(recall, &sentences);
    if (recall->parts > 1)
        describe_forgetting(model, recall, &sentences);
    describe_units(model, recall, &sentences);
    return sentences;
}

void memory_csv(const Recall *recall, Text *csv) {
    text_add(csv, "step,decided,lost%s", recall->moved ? ",moved" : "");
    for (size_t unit = 0; unit < recall->units; unit++)
        text_add(csv, ",origin[%zu]", unit);
    for (size_t part = 0; part < recall->parts; part++) {
        text_add(csv, "\n%zu,%.7g,%.7g", recall_steps(recall, part).begin, recall->decided[part], recall->lost[part]);
        if (recall->moved)
            text_add(csv, ",%.7g", recall->moved[part]);
        for (size_t unit = 0; unit < recall->units; unit++)
            text_add(csv, ",%.7g", recall->origins[unit * recall->parts + part]);
    }
    text_add(csv, "\n");
}

static void report_curves(const Recall *recall, Report *report) {
    cJSON *steps = cJSON_AddArrayToObject(report->json, "steps"), *ages = cJSON_AddArrayToObject(report->json, "ages");
    cJSON_AddItemToObject(report->json, "decided", json_floats(recall->decided, recall->parts));
    cJSON_AddItemToObject(report->json, "lost", json_floats(recall->lost, recall->parts));
    if (recall->moved)
        cJSON_AddItemToObject(report->json, "moved", json_floats(recall->moved, recall->parts));
    for (size_t unit = 0; unit < recall->units; unit++)
        cJSON_AddItemToArray(ages, json_float((float)recall->ages[unit]));
    report_row(report, "step\tdecided\t%s a wipe", recall->moved ? "moved by" : "lost to");
    for (size_t part = 0; part < recall->parts; part++) {
        size_t step = recall_steps(recall, part).begin;
        cJSON_AddItemToArray(steps, cJSON_CreateNumber((double)step));
        if ((recall->parts - 1 - part) % divide_up(recall->parts, ROWS_LISTED) == 0)
            report_row(
                report, "%zu\t%.0f%%\t%s", step, 100 * recall->decided[part],
                (recall->moved ? phrase("%.3g", recall->moved[part]) : phrase("%.0f%%", 100 * recall->lost[part]))
                    .text);
    }
    report_end_table(report);
}

bool run_memory(const Request *request, Report *report, Error *error) {
    Recall recall;
    if (!measure_memory(request, &recall, error))
        return false;
    report_curves(&recall, report);
    report_number(report, "count", (double)recall.inputs);
    report_end_table(report);
    Strings sentences = memory_findings(request->session->model, &recall);
    report_sentences(report, &sentences);
    strings_free(&sentences);
    Text csv = {0};
    if (request->out)
        memory_csv(&recall, &csv);
    bool ok = !request->out || file_write(request->out, csv.bytes, csv.length, error);
    text_free(&csv);
    recall_free(&recall);
    return ok;
}
