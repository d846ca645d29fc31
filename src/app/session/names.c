// What the user calls a session's inputs, features and answers, and finding them by those names.
#include "app/session/session.h"

#include "app/report.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/data/series.h"

#include <string.h>

// The series with the longest name that `text` begins with, since a name may hold spaces.
static size_t find_series(const Dataset *data, const char *text, const char **rest) {
    size_t found = NOT_FOUND, longest = 0;
    for (size_t k = 0; k < series_count(data); k++) {
        size_t length = strlen(series_name(data, k));
        if (length > longest && string_starts(text, series_name(data, k)) && (!text[length] || text[length] == ' ')) {
            found = k;
            longest = length;
        }
    }
    *rest = text + longest + strspn(text + longest, " ");
    return found;
}

static bool find_in_series(const Dataset *data, const char *name, size_t *position, Error *error) {
    const char *time;
    size_t series = find_series(data, name, &time), first = 0;
    if (series == NOT_FOUND)
        return FAIL_USAGE(error, "'%s' names no series; give an input's number, or its name, such as %s", name,
                          session_caption(data, 0).text);
    while (first < data->count && series_of(data, first) != series)
        first++;
    if (first == data->count)
        return FAIL_USAGE(error, "%s has no input: it is too short, has gaps, or is outside --range",
                          series_name(data, series));
    if (!*time) {
        *position = first;
        return true;
    }
    if (!series_time(data, first, 0))
        return FAIL_USAGE(error, "the data has no times; give the series alone, or open it with --time COLUMN");
    size_t last = first;
    while (last + 1 < data->count && series_of(data, last + 1) == series)
        last++;
    return series_find_time(data, series, time, position) ||
           FAIL_USAGE(error, "no input of %s ends at '%s'; they end from %s to %s", series_name(data, series), time,
                      series_time(data, first, data->steps - 1), series_time(data, last, data->steps - 1));
}

bool session_find_input(const Session *session, const char *name, size_t *position, Error *error) {
    const Dataset *data = session->data;
    size_t index;
    if (!parse_size(name, &index) && series_count(data))
        return find_in_series(data, name, position, error);
    if (!parse_size(name, &index) && series_time(data, 0, 0))
        return series_find_time(data, NOT_FOUND, name, position) ||
               FAIL_USAGE(error, "no input ends at '%s'; they end from %s to %s", name,
                          series_time(data, 0, data->steps - 1), series_time(data, data->count - 1, data->steps - 1));
    if (!parse_size(name, &index) || dataset_position(data, index) == NOT_FOUND)
        return FAIL_USAGE(error, "there is no input '%s'%s; they go from %zu to %zu", name,
                          data->whole ? " among those that --where keeps" : "", dataset_index(data, 0),
                          dataset_index(data, data->count - 1));
    *position = dataset_position(data, index);
    return true;
}

Phrase session_feature_name(const Session *session, size_t feature) {
    return feature < session->feature_names.count ? shown(session->feature_names.items[feature])
                                                  : phrase("x[%zu]", feature);
}

Phrase sample_name(const Session *session, SampleRef member) {
    if (member.source == session->data && series_count(member.source))
        return phrase("%zu (%.50s)", dataset_index(member.source, member.position),
                      session_caption(member.source, member.position).text);
    if (member.source == session->data)
        return phrase("%zu", dataset_index(member.source, member.position));
    if (!member.source->seeds || sample_seed(member) == NOT_FOUND)
        return member.source->count > 1 ? phrase("%.40s %zu", member.source->path, member.position)
                                        : phrase("%s", member.source->path);
    return phrase("%zu %s", sample_seed(member), member.source->path);
}

Phrase caption_at(const Dataset *data, size_t position, const char *time) {
    const char *series = series_name(data, series_of(data, position));
    char *caption = string_format("%s%s%s", series ? series : "", series && time ? " " : "", time ? time : "");
    Phrase safe = shown(caption);
    free(caption);
    return safe;
}

Phrase session_caption(const Dataset *data, size_t position) {
    const char *text = corpus_text(data, position);
    if (!text)
        return caption_at(data, position, series_time(data, position, data->steps - 1));
    Text line = {0};
    for (size_t length; *text && line.length < sizeof(Phrase); text += length + (text[length] != 0)) {
        text_add_bytes(&line, text, length = strcspn(text, "\n"));
        text_add(&line, "%s", text[length] ? token_label("\n").text : "");
    }
    Phrase safe = shown(text_string(&line));
    text_free(&line);
    return safe;
}

Phrase session_answer(const Session *session, const float *row) {
    const Task *task = &session->task;
    if (task->kind == TASK_REGRESS)
        return phrase("%.5g", task_value(task, row, 0));
    if (!all_finite(row, task->width))
        return phrase("nan");
    return phrase("%s", task->class_names.items[task_class(task, row)]);
}

Phrase sample_truth(const Session *session, SampleRef member) {
    const Task *task = &session->task;
    if (!dataset_has_label(member.source, member.position))
        return (Phrase){""};
    if (task->kind == TASK_REGRESS)
        return phrase("%.5g", task_true_value(task, member.source, member.position,
                                              task_answer_row(task, member.source, member.position), 0));
    return phrase("%s",
                  task->class_names.items[task_true_class(task, member.source, member.position,
                                                          task_answer_row(task, member.source, member.position))]);
}

float session_confidence(const Session *session, const float *row) {
    float *p = NEW(float, session->task.classes);
    task_probabilities(&session->task, row, p);
    float confidence = p[task_class(&session->task, row)];
    free(p);
    return confidence;
}

size_t sample_class(const Session *session, SampleRef member) {
    const Task *task = &session->task;
    return dataset_has_label(member.source, member.position) && task->kind == TASK_CLASSIFY
               ? task_true_class(task, member.source, member.position,
                                 task_answer_row(task, member.source, member.position))
               : NOT_FOUND;
}

bool find_class(const Task *task, const char *name, size_t *class, Error *error) {
    *class = strings_find(&task->class_names, name);
    if (*class != NOT_FOUND || (parse_size(name, class) && *class < task->classes))
        return true;
    // The nearest name to a number that is too large would be no help.
    return fail_unknown(error, "class", name, *class == NOT_FOUND ? &task->class_names : &(Strings){0},
                        phrase("give a name, or a number from 0 to %zu", task->classes - 1).text);
}
