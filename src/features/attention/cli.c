#include "features/answer/answer.h"
#include "features/attention/attention.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

enum { PASSES_FOR_A_CHECK = 400 };
static const double CHEAP_MULTIPLY_ADDS = 5e9;

const Option attention_options[] = {
    {"index", OPTION_TEXT, "I", "the input to look at"},
    {"at", OPTION_WHOLE, "N", "only the answer at this step of the output"},
    {"attention", OPTION_TEXT, "NAME|N", "which attention, if the model has several; default the last"},
    {"all", OPTION_FLAG, NULL, "how often attention finds the step that matters most, over DATA"},
    {"count", OPTION_COUNT, "N", "with --all, the most inputs to use (default 100, or fewer for a large model)"},
    {0},
};

bool checks_are_cheap(const Model *model, size_t steps, size_t rows) {
    return model_work(model, steps) * PASSES_FOR_A_CHECK * (double)rows < CHEAP_MULTIPLY_ADDS;
}

static bool choose_attention(const Model *model, const char *name, size_t *attention, Error *error) {
    Strings names = {0};
    for (size_t k = 0; k < model->attention_count; k++)
        strings_add(&names, "%s", attention_name(model, k));
    *attention = name ? strings_find(&names, name) : names.count - 1;
    size_t number;
    if (*attention == NOT_FOUND && name && parse_size(name, &number) && number < names.count)
        *attention = number;
    if (!names.count)
        FAIL(error, "%s: has no attention, since no softmax weighs its steps; explain shows what its answer rests on",
             model->path);
    else if (*attention == NOT_FOUND)
        fail_unknown(error, "attention", name, &names, NULL);
    strings_free(&names);
    return *attention != NOT_FOUND;
}

void attention_csv(const AttentionResult *result, Text *csv) {
    text_add(csv, "query,step,token,weight,gradients,without\n");
    for (size_t query = result->queries.real.begin; query < result->queries.real.end; query++) {
        const AttentionCheck *check = result->check_count ? &result->checks[query % result->check_count] : NULL;
        for (size_t step = 0; step < result->shape.steps; step++) {
            bool checked = check && check->steps;
            text_add(csv, "%zu,%zu,", query, step);
            text_add_csv(csv, result->steps.names[step].text);
            text_add(csv, ",%.7g,%s,%s\n", result->weights[query * result->shape.steps + step],
                     checked ? phrase("%.7g", check->gradients[step]).text : "",
                     checked && !isnan(check->falls[step]) ? phrase("%.7g", check->falls[step]).text : "");
        }
    }
}

static cJSON *json_names(const StepNames *steps) {
    cJSON *names = steps->are_tokens ? cJSON_CreateArray() : cJSON_CreateNull();
    for (size_t step = 0; steps->are_tokens && step < steps->count; step++)
        cJSON_AddItemToArray(names, cJSON_CreateString(steps->names[step].text));
    return names;
}

static void report_check(const AttentionResult *result, const AttentionCheck *check, cJSON *checks, Report *report) {
    cJSON *entry = json_append_object(checks);
    cJSON_AddNumberToObject(entry, "at_step", (double)check->row);
    cJSON_AddStringToObject(entry, "answer", result->answers.names[check->row].text);
    cJSON_AddStringToObject(entry, "verdict", verdict_name(check->verdict));
    cJSON_AddNumberToObject(entry, "attended", (double)check->attended);
    cJSON_AddNumberToObject(entry, "attributed", (double)check->attributed);
    cJSON_AddItemToObject(entry, "gradients", json_floats(check->gradients, check->steps));
    cJSON_AddItemToObject(entry, "without", json_floats(check->falls, check->steps));
    report_row(report, "%zu\t%s\t%s\t%.0f%%\t%s\t%s", check->row, result->answers.names[check->row].text,
               step_called(&result->steps, check->attended).text, 100 * check->weights[check->attended],
               step_called(&result->steps, check->attributed).text, verdict_name(check->verdict));
}

static void report_input(const AttentionResult *result, Report *report) {
    size_t steps = result->shape.steps;
    cJSON *weights = cJSON_AddArrayToObject(report->json, "weights"),
          *checks = cJSON_AddArrayToObject(report->json, "checks");
    for (size_t query = 0; query < result->shape.queries; query++)
        cJSON_AddItemToArray(weights, json_floats(result->weights + query * steps, steps));
    cJSON_AddItemToObject(report->json, "tokens", json_names(&result->steps));
    cJSON_AddItemToObject(report->json, "queries", json_names(&result->queries));
    report_row(report, result->check_count ? "at\tanswer\tlooks most at\tweight\tgradients pick\tverdict"
                                           : "query\tlooks most at\tweight");
    for (const AttentionCheck *check = result->checks; check < result->checks + result->check_count; check++)
        if (check->steps)
            report_check(result, check, checks, report);
    for (size_t query = result->queries.real.begin; !result->check_count && query < result->queries.real.end; query++) {
        size_t top = index_of_largest(result->weights + query * steps, steps);
        report_row(report, "%zu\t%s\t%.0f%%", query, step_called(&result->steps, top).text,
                   100 * result->weights[query * steps + top]);
    }
    report_end_table(report);
}

static bool take_map(const Session *session, size_t attention, AttentionResult *result, Error *error) {
    Trace *trace = trace_of_input(session->engine, result->input.source, result->input.position, error);
    if (!trace)
        return false;
    AttentionShape shape = result->shape = attention_shape(trace->run, attention);
    result->weights = NEW(float, shape.queries *shape.steps);
    run_attention(trace->run, attention, 0, result->weights);
    result->steps = step_names(session, result->input, trace->run, shape.axis, shape.steps);
    result->queries = step_names(session, result->input, trace->run, shape.query_axis, shape.queries);
    result->answers = answer_names(session, result->input, trace->run);
    trace_free(trace);
    return true;
}

static bool check_input(const Request *request, Subject subject, Error *error) {
    AttentionResult *result = request->result;
    bool each = result->shape.gives_rows && result->row == NOT_FOUND;
    size_t last =
        MIN(task_answer_row(subject.task, subject.input.source, subject.input.position), result->answers.real.end - 1);
    Range rows = each                       ? result->queries.real
                 : result->row == NOT_FOUND ? (Range){last, last + 1}
                                            : (Range){result->row, result->row + 1};
    result->check_count = result->shape.gives_rows ? result->shape.queries : 1;
    result->checks = NEW(AttentionCheck, result->check_count);
    progress_begin(request->workers.progress, "checking", rows.end - rows.begin);
    for (subject.row = rows.begin; subject.row < rows.end; subject.row++) {
        if (!attention_check(&subject, result->shape.attention, &result->checks[subject.row % result->check_count],
                             error))
            return false;
        progress_advance(request->workers.progress, 1);
    }
    if (each)
        describe_checks(result, &result->findings);
    else
        describe_check(request->session, result, &result->checks[rows.begin % result->check_count], &result->findings);
    return true;
}

static bool check_data(const Request *request, const Subject *like, Report *report, Error *error) {
    AttentionResult *result = request->result;
    AttentionTally tally;
    if (!attention_tally(like, result->shape.attention, argument_size(request->options, "count", 0), request->workers,
                         &tally, error))
        return false;
    report_number(report, "count", (double)tally.answers);
    report_end_table(report);
    describe_tally(&tally, &result->findings);
    return true;
}

static bool check_options(const Request *request, bool over_data, Error *error) {
    const Arguments *options = request->options;
    if (!over_data)
        return !argument(options, "count") || FAIL_USAGE(error, "--count goes with --all");
    return (request->session->data || FAIL_USAGE(error, "--all needs data: rnnscope attention MODEL DATA --all")) &&
           (!(argument(options, "index") || argument(options, "at") || request->out) ||
            FAIL_USAGE(error, "--all is over DATA; --index, --at and --out are about one input"));
}

bool run_attention_command(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    AttentionResult *result = request->result;
    size_t attention;
    *result = (AttentionResult){{session->data}, .over_data = argument(request->options, "all")};
    if (!choose_attention(session->model, argument(request->options, "attention"), &attention, error) ||
        !check_options(request, result->over_data, error) ||
        (!result->over_data && !choose_input(request, &result->input, error)))
        return false;
    const Dataset *data = result->input.source;
    Task task = task_for_steps(&session->task, session->model, data->steps);
    if (!choose_row(request, &task, &result->row, error) || !take_map(session, attention, result, error))
        return false;
    cJSON_AddStringToObject(report->json, "attention", attention_name(session->model, attention));
    if (session->model->attention_count > 1)
        report_row(report, "attention\t%s", shown(attention_name(session->model, attention)).text);
    report_end_table(report);
    float *neutral = neutral_input(data, profiled_data(session) ? profiled_data(session) : data);
    Subject subject = {session->engine, &task, result->input, 0, neutral, request->workers.progress};
    bool ok = true;
    if (result->shape.axis != 0) {
        char *why = why_unchecked(session->model, result->shape);
        findings_add(&result->findings, "%s", why);
        free(why);
    } else {
        ok = result->over_data ? check_data(request, &subject, report, error) : check_input(request, subject, error);
    }
    free(neutral);
    if (!ok)
        return false;
    if (!result->over_data)
        report_input(result, report);
    report_findings(report, &result->findings);
    Text csv = {0};
    if (request->out)
        attention_csv(result, &csv);
    ok = !request->out || file_write(request->out, csv.bytes, csv.length, error);
    text_free(&csv);
    return ok;
}
