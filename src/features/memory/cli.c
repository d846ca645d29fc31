#include "features/memory/memory.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

enum { ROWS_LISTED = 16 };
static const float FEW_ANSWERS = 0.05F;

const Option memory_options[] = {
    {"count", OPTION_COUNT, "N", "the most inputs to use, evenly spread (default 200, or fewer for a large model)"},
    {0},
};

// NOT_FOUND if so many never are.
static size_t step_when_decided(const MemoryProfile *profile, float share) {
    for (size_t part = 0; part < profile->parts; part++)
        if (profile->decided[part] >= share)
            return memory_profile_steps(profile, part).end - 1;
    return NOT_FOUND;
}

// The last step before which everything can be forgotten, there and at every earlier step, for no more than `bearable`.
static size_t first_needed_step(const MemoryProfile *profile, const float *costs, float bearable) {
    size_t part = 0;
    while (part + 1 < profile->parts && costs[part + 1] <= bearable)
        part++;
    return memory_profile_steps(profile, part).begin;
}

static void describe_deciding(const MemoryProfile *profile, Strings *sentences) {
    size_t half = step_when_decided(profile, 0.5F), most = step_when_decided(profile, 0.9F);
    double undecided = 100 * (1 - profile->decided[profile->parts - 1]);
    if (half == NOT_FOUND)
        strings_add(sentences, "%.0f%% of the answers end as a toss-up.", undecided);
    else if (most == NOT_FOUND)
        strings_add(sentences, "Half the answers are settled by step %zu; %.0f%% end as a toss-up.", half, undecided);
    else if (half == most)
        strings_add(sentences, "Most answers settle only at step %zu.", most);
    else
        strings_add(sentences, "Half the answers are settled by step %zu, and nine in ten by step %zu.", half, most);
}

static Phrase wipe_cost(const MemoryProfile *profile, float cost) {
    return profile->moved ? phrase("moves the output by %.2g", cost) : phrase("changes %.0f%%", 100 * cost);
}

static void describe_forgetting(const Model *model, const MemoryProfile *profile, Strings *sentences) {
    const float *costs = profile->moved ? profile->moved : profile->lost;
    size_t worst = index_of_largest(costs, profile->parts);
    float bearable = profile->moved ? costs[worst] / 10 : FEW_ANSWERS;
    size_t first = first_needed_step(profile, costs, bearable);
    bool forwards = true;
    for (size_t rnn = 0; rnn < model->rnn_count; rnn++)
        forwards = forwards && !rnn_direction(model, rnn)->reads_backwards;
    if (costs[worst] <= bearable) {
        strings_add(sentences, "No wipe of the state that was tried %s.",
                    profile->moved ? "moves the output" : "changes more than 5%");
        return;
    }
    if (forwards && first)
        strings_add(sentences, "The last %s will do: forgetting all before step %zu %s or less.",
                    counted(profile->steps - first, "step").text, first, wipe_cost(profile, bearable).text);
    else if (forwards)
        strings_add(sentences, "It needs the very start: forgetting all before step %zu %s.",
                    memory_profile_steps(profile, 1).begin, wipe_cost(profile, costs[1]).text);
    strings_add(sentences, "A wipe costs most at step %zu, where it %s.", memory_profile_steps(profile, worst).begin,
                wipe_cost(profile, costs[worst]).text);
}

static void describe_units(const Model *model, const MemoryProfile *profile, Strings *sentences) {
    size_t holding = 0;
    while (holding < profile->units && !isnan(profile->ages[profile->order[holding]]))
        holding++;
    if (rnn_layer(model, profile->rnn)->kind == LAYER_RNN) {
        strings_add(sentences, "This layer has no gates, so each step writes its units anew.");
        return;
    }
    if (holding)
        strings_add(sentences, "Unit %zu ends with the oldest memory, %.1f steps old%s.", profile->order[0],
                    profile->ages[profile->order[0]],
                    holding > 2 ? phrase("; the median is %.1f", profile->ages[profile->order[holding / 2]]).text : "");
    if (holding < profile->units)
        strings_add(sentences, "%zu of %s end empty.", profile->units - holding, counted(profile->units, "unit").text);
}

Strings memory_findings(const Model *model, const MemoryProfile *profile) {
    Strings sentences = {0};
    describe_deciding(profile, &sentences);
    if (profile->parts > 1)
        describe_forgetting(model, profile, &sentences);
    describe_units(model, profile, &sentences);
    return sentences;
}

void memory_csv(const MemoryProfile *profile, Text *csv) {
    text_add(csv, "step,decided,lost%s", profile->moved ? ",moved" : "");
    for (size_t unit = 0; unit < profile->units; unit++)
        text_add(csv, ",origin[%zu]", unit);
    for (size_t part = 0; part < profile->parts; part++) {
        text_add(csv, "\n%zu,%.7g,%.7g", memory_profile_steps(profile, part).begin, profile->decided[part],
                 profile->lost[part]);
        if (profile->moved)
            text_add(csv, ",%.7g", profile->moved[part]);
        for (size_t unit = 0; unit < profile->units; unit++)
            text_add(csv, ",%.7g", profile->origins[unit * profile->parts + part]);
    }
    text_add(csv, "\n");
}

static void report_curves(const MemoryProfile *profile, Report *report) {
    cJSON *steps = cJSON_AddArrayToObject(report->json, "steps"), *ages = cJSON_AddArrayToObject(report->json, "ages");
    cJSON_AddItemToObject(report->json, "decided", json_floats(profile->decided, profile->parts));
    cJSON_AddItemToObject(report->json, "lost", json_floats(profile->lost, profile->parts));
    if (profile->moved)
        cJSON_AddItemToObject(report->json, "moved", json_floats(profile->moved, profile->parts));
    for (size_t unit = 0; unit < profile->units; unit++)
        cJSON_AddItemToArray(ages, json_float((float)profile->ages[unit]));
    report_row(report, "step\tdecided\t%s a wipe", profile->moved ? "moved by" : "lost to");
    for (size_t part = 0; part < profile->parts; part++) {
        size_t step = memory_profile_steps(profile, part).begin;
        cJSON_AddItemToArray(steps, cJSON_CreateNumber((double)step));
        if ((profile->parts - 1 - part) % divide_up(profile->parts, ROWS_LISTED) == 0)
            report_row(
                report, "%zu\t%.0f%%\t%s", step, 100 * profile->decided[part],
                (profile->moved ? phrase("%.3g", profile->moved[part]) : phrase("%.0f%%", 100 * profile->lost[part]))
                    .text);
    }
    report_end_table(report);
}

bool run_memory(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    MemoryProfile *profile = request->result;
    Oracle oracle = session_oracle_or_any(session, request->settings);
    if (!memory_profile_measure(session->engine, session->data, &oracle, request->rnn,
                                argument_size(request->options, "count", 0), request->workers, profile, error))
        return false;
    report_curves(profile, report);
    report_number(report, "count", (double)profile->inputs);
    report_end_table(report);
    Strings sentences = memory_findings(request->session->model, profile);
    report_sentences(report, &sentences);
    strings_free(&sentences);
    Text csv = {0};
    if (request->out)
        memory_csv(profile, &csv);
    bool ok = !request->out || file_write(request->out, csv.bytes, csv.length, error);
    text_free(&csv);
    return ok;
}
