// Puts the running model's numbers into a lesson's text.
#include "features/coverage/state.h"
#include "features/lessons/lesson.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { MOST_DECIMALS = 9 };

static bool is_index(float value, size_t count) {
    return value >= 0 && value < (float)count && value == floorf(value);
}

static bool add_name(Text *text, const Workspace *workspace, float value, const char *form, Error *error) {
    const Strings *classes = &workspace->session->task.class_names;
    const Criteria *criteria = &coverage_of(workspace)->criteria;
    MetricId id = metric_named(form);
    if (id == METRICS && !string_equal(form, "class"))
        return FAIL(error, "after ':' in braces comes a number of decimals, class, or a metric, not '%s'", form);
    if (!is_index(value, id == METRICS ? classes->count : criteria->totals[id]))
        return FAIL(error, "%g is not a %s%s", value, form, id == METRICS ? "" : " condition");
    if (id == METRICS)
        text_add(text, "%s", classes->items[(size_t)value]);
    else
        text_add(text, "%s", condition_name(criteria, id, (size_t)value).text);
    return true;
}

static bool add_value(Text *text, const Workspace *workspace, float value, const char *form, Error *error) {
    size_t decimals = value == floorf(value) ? 0 : 2;
    if (form && !(parse_size(form, &decimals) && decimals <= MOST_DECIMALS))
        return add_name(text, workspace, value, form, error);
    if (!form && value >= 0 && is_index(value, 1U << 30))
        text_add(text, "%s", value < 10000 ? phrase("%.0f", value).text : with_commas((size_t)value).text);
    else
        text_add(text, "%s%.*f", value * pow(10, (double)decimals) <= -0.5 ? "−" : "", (int)decimals, fabsf(value));
    return true;
}

static bool add_field(Text *text, const Workspace *workspace, char *field, Error *error) {
    char *form = strchr(field, ':');
    if (form)
        *form++ = '\0';
    Scope scope = workspace_scope(workspace, workspace->state.cursor);
    Value value;
    if (!expression_evaluate(field, &scope, &value, error))
        return FAIL_WITHIN(error, "in {%s}", field);
    bool ok = value.count == 1 ? add_value(text, workspace, value.items[0], form ? string_trim(form) : NULL, error)
                               : FAIL(error, "{%s} has %zu values; pick one, or take their mean", field, value.count);
    free(value.items);
    return ok;
}

char *fill_in_text(const Workspace *workspace, const char *text, Error *error) {
    Text filled = {0};
    bool ok = true;
    for (const char *brace; ok && (brace = strchr(text, '{'));) {
        bool doubled = brace[1] == '{';
        const char *end = doubled ? brace + 1 : strchr(brace, '}');
        text_add(&filled, "%.*s", (int)(brace - text) + doubled, text);
        if (!end) {
            ok = FAIL(error, "a '{' is not closed; for the sign itself, write {{");
            break;
        }
        char *field = string_format("%.*s", (int)(end - brace - 1), brace + 1);
        ok = doubled || add_field(&filled, workspace, field, error);
        free(field);
        text = end + 1;
    }
    text_add(&filled, "%s", text);
    if (ok)
        return text_take(&filled);
    text_free(&filled);
    return NULL;
}
