// Where does attention look, and does the answer rest there?
#include "features/attention/attention.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "ui/input/panels.h"

enum { WIDEST_CELL = 8, WIDEST_LABEL = 10, LEAD_ROWS = 3, LEAST_STRIP = 4, TALLEST_STRIP = 12 };

typedef struct {
    Explorer *explorer;
    const Workspace *workspace;
    Grid *grid;
    AttentionCursor at;
    float *weights;
    StepNames steps, queries, answers;
    const AttentionCheck *check; // of the cursor's query; NULL while it is being made
} Scene;

static const float *query_weights(const Scene *scene) {
    return scene->weights + scene->at.query * scene->at.shape.steps;
}

static Phrase answer_with_odds(const Session *session, const Run *run, size_t row) {
    const float *answer = activations_row(run_output_activations(run), row, 0);
    return session->task.kind == TASK_CLASSIFY
               ? phrase("‘%.40s’ (%.0f%%)", shown(session_answer(session, answer).text).text,
                        100 * session_confidence(session, answer))
               : session_answer(session, answer);
}

static void describe_pokes(const Scene *scene, Findings *findings) {
    const Workspace *workspace = scene->workspace;
    size_t row = scene->at.shape.gives_rows ? scene->at.query : scene->answers.real.end - 1;
    Phrase now = answer_with_odds(workspace->session, workspace->trace->run, row),
           before = answer_with_odds(workspace->session, workspace->unpoked->run, row);
    if (string_equal(now.text, before.text))
        findings_add(findings, "Poked, the answer here stays %s.", now.text);
    else
        findings_add(findings, "Poked, the answer here goes from %s to %s.", before.text, now.text);
    findings_add(findings, "The weights are the poked ones; the rest is of the model as it was.");
}

// Always as tall, so that the map stays put from one query to the next.
static void draw_lead(const Scene *scene, Rect *area) {
    const Workspace *workspace = scene->workspace;
    Findings findings = {0};
    if (workspace->state.poke_count && workspace->unpoked) {
        describe_pokes(scene, &findings);
    } else if (scene->check) {
        describe_check(workspace->session, &attention_state(workspace)->latest, scene->check, &findings);
    } else {
        size_t top = index_of_largest(query_weights(scene), scene->at.shape.steps);
        char *why = scene->at.shape.axis != 0 ? why_unchecked(workspace->session->model, scene->at.shape) : NULL;
        const char *failure = attention_failure(workspace);
        findings_add(&findings, "Attention looks most at %s, with %.0f%% of its weight.",
                     step_called(&scene->steps, top).text, 100 * query_weights(scene)[top]);
        findings_add(&findings, "%s", why ? why : failure ? failure : "Checking whether the answer rests there…");
        free(why);
    }
    Rect lead = inset(cut_top(area, area->width > 120 ? LEAD_ROWS - 1 : LEAD_ROWS), 1, 0);
    for (size_t k = 0; k < findings.count; k++)
        cut_top(&lead, grid_paragraph(scene->grid, lead,
                                      k ? ink(scene->grid, INK_DIM) : with(ink(scene->grid, INK_TEXT), BOLD),
                                      findings.items[k].text));
    findings_free(&findings);
}

// How the map lies in a panel. Rows are pooled as columns are, unless they have names.
typedef struct {
    Axis columns, rows;
    int name_rows, label_width;
} MapLayout;

static const StepNames *row_names(const Scene *scene) {
    return scene->at.shape.gives_rows ? &scene->answers : &scene->queries;
}

static MapLayout lay_map(const Scene *scene, int width, int height) {
    const StepNames *names = row_names(scene);
    Range queries = scene->at.queries;
    MapLayout map = {.label_width = 1 + (names->are_tokens ? MIN(names->widest, WIDEST_LABEL)
                                                           : (int)string_width(phrase("%zu", names->count).text))};
    map.columns = axis_even(scene->at.steps, width - map.label_width, scene->steps.widest > 1 ? WIDEST_CELL : 4);
    map.name_rows =
        column_name_rows(&scene->steps, map.columns, MAX(height - (int)MIN(queries.end - queries.begin, 8), 1));
    size_t room = (size_t)MAX(height - map.name_rows, 1), first = scene->at.query - MIN(scene->at.query, room / 2);
    if (names->are_tokens)
        queries = scroll_to(&first, room, queries, scene->at.query);
    map.rows = axis_even(queries, (int)room, 2);
    return map;
}

static void draw_row_labels(const Scene *scene, Rect area, Axis rows) {
    const StepNames *names = row_names(scene);
    for (int y = 0; y < rows.cells; y++) {
        Range items = axis_items(rows, y);
        bool chosen = scene->at.query >= items.begin && scene->at.query < items.end;
        if (axis_span(rows, items.begin).x != y)
            continue;
        Pen pen = pen_at(scene->grid, area, y);
        Style style = chosen ? with(ink(scene->grid, INK_ACCENT), BOLD)
                             : ink(scene->grid, names->are_tokens ? INK_TEXT : INK_DIM);
        pen_write_right(&pen, style, chosen ? "▶" : " ");
        Phrase label =
            names->are_tokens ? names->names[items.begin] : phrase("%zu", chosen ? scene->at.query : items.begin);
        pen.x += MAX(pen_room(&pen) - (int)string_width(label.text), 0);
        pen_write(&pen, style, "%s", label.text);
        grid_target(scene->grid, (Rect){area.x, pen.y, area.width, 1}, (Target){"attend", (long)items.begin, -1});
    }
}

// `values` is [queries][steps], with NaN in a row that has none yet.
static void draw_cells(const Scene *scene, Rect area, MapLayout map, const float *values, Shade shade) {
    Grid *grid = scene->grid;
    for (int y = 0; y < MIN(map.rows.cells, area.height); y++) {
        for (int x = 0; x < MIN(map.columns.cells, area.width); x++) {
            Range queries = axis_items(map.rows, y), steps = axis_items(map.columns, x);
            float value = 0;
            for (size_t query = queries.begin; query < queries.end; query++)
                for (size_t step = steps.begin; step < steps.end; step++)
                    value = stronger(value, values[query * scene->at.shape.steps + step]);
            if (isnan(value) && values != scene->weights)
                grid_put(grid, area.x + x, area.y + y, L'·', ink(grid, INK_BORDER));
            else
                draw_halves(grid, area.x + x, area.y + y, shade, value, value);
            grid_target(grid, (Rect){area.x + x, area.y + y, 1, 1},
                        (Target){"attend", (long)queries.begin, (long)steps.begin});
        }
    }
    Rect across = axis_span(map.columns, scene->at.step), down = axis_span(map.rows, scene->at.query);
    float value = values[scene->at.query * scene->at.shape.steps + scene->at.step];
    Colour fill = shade_colour(grid, shade, isnan(value) ? 0 : value);
    if (down.x < area.height && across.x < area.width)
        grid_put(grid, area.x + across.x + (across.width - 1) / 2, area.y + down.x, L'◆',
                 grid->shaded ? with(ink(grid, INK_ACCENT), BOLD) : (Style){theme_text_on(grid->theme, fill), fill});
}

typedef struct {
    const char *title, *key;
    const float *values;
    Shade shade;
    Phrase reading; // under the cursor
} PanelContent;

static Rect draw_frame(const Scene *scene, Rect area, const PanelContent *content) {
    Rect inside = draw_panel(scene->grid, area, content->title);
    Pen bottom = panel_bottom(scene->grid, area);
    const Model *model = scene->workspace->session->model;
    Pen top = panel_top(scene->grid, area, content->title);
    if (content->values == scene->weights && model->attention_count > 1)
        pen_write_right(&top, ink(scene->grid, INK_DIM), " %s · d for the next ",
                        shown(attention_name(model, scene->at.shape.attention)).text);
    if (*content->reading.text) {
        pen_write_right(&bottom, ink(scene->grid, INK_ACCENT), "%s ", content->reading.text);
        pen_write_right(&bottom, ink(scene->grid, INK_DIM), " step %zu: ", scene->at.step);
    }
    if (content->values)
        draw_legend(&bottom, content->shade);
    if (pen_room(&bottom) > (int)string_width(content->key) + 3 && *content->key)
        pen_write(&bottom, ink(scene->grid, INK_DIM), "· %s ", content->key);
    return inside;
}

static void draw_map(const Scene *scene, Rect area, MapLayout map, const PanelContent *content) {
    Rect inside = draw_frame(scene, area, content);
    cut_left(&inside, (inside.width - map.label_width - map.columns.cells) / 2);
    Rect names = cut_top(&inside, map.name_rows);
    cut_left(&names, map.label_width);
    if (!scene->steps.are_tokens || scene->steps.widest == 1)
        names.width = MIN(names.width, map.columns.cells);
    draw_column_names(scene->grid, names, map.columns, &scene->steps, scene->at.step);
    draw_row_labels(scene, cut_left(&inside, map.label_width), map.rows);
    draw_cells(scene, inside, map, content->values, content->shade);
}

static Phrase reading_of(const Scene *scene, const float *values, bool as_share) {
    float value = values ? values[scene->at.step] : NAN;
    return isnan(value) ? phrase("%s", "") : as_share ? phrase("%.0f%%", 100 * value) : short_number(value);
}

static void draw_strip(const Scene *scene, Rect area, const char *title, const char *key, const float *values,
                       bool of_weights) {
    PanelContent content = {title, key, values, .reading = reading_of(scene, values, of_weights)};
    content.shade = shade_to_fit(of_weights ? RAMP_GATE : RAMP_SIGNED, values, values ? scene->steps.count : 0);
    draw_step_values(scene->grid, draw_frame(scene, area, &content),
                     &(StepValues){&scene->steps, scene->at.steps, values, content.shade, scene->at.step, "attend +0"});
}

static const char LOOKS[] = "where it looks (attention)", RESTS[] = "what it rests on (gradients)",
                  WITHOUT[] = "what it loses without each step";

static const char *gain_key(const Scene *scene) {
    return scene->workspace->session->task.kind == TASK_CLASSIFY ? "+ speaks for the answer" : "+ raises the answer";
}

static void draw_gradients_strip(const Scene *scene, Rect area) {
    draw_strip(scene, area, RESTS, gain_key(scene), scene->check ? scene->check->gradients : NULL, false);
}

static void draw_falls_strip(const Scene *scene, Rect area) {
    draw_strip(scene, area, WITHOUT, scene->workspace->session->task.kind == TASK_CLASSIFY ? "in log-odds" : "",
               scene->check ? scene->check->falls : NULL, false);
}

// With NaN in the rows that are yet to be made. The caller frees it.
static float *gradient_map(const Scene *scene) {
    AttentionShape shape = scene->at.shape;
    float *map = NEW(float, shape.queries *shape.steps);
    for (size_t query = 0; query < shape.queries; query++) {
        const AttentionCheck *check = current_check(scene->workspace, query);
        for (size_t step = 0; step < shape.steps; step++)
            map[query * shape.steps + step] = check ? check->gradients[step] : NAN;
    }
    return map;
}

static void draw_maps(const Scene *scene, Rect area) {
    AttentionShape shape = scene->at.shape;
    Range queries = scene->at.queries;
    bool checked = shape.axis == 0;
    int width = checked ? area.width / 2 : area.width;
    MapLayout map = lay_map(scene, width - 4, area.height - 2);
    int least = 2 + map.name_rows + (int)MIN(queries.end - queries.begin, 1000), spare = area.height - least;
    if (checked && shape.gives_rows && spare >= LEAST_STRIP) {
        int doubled = spare - (int)(queries.end - queries.begin);
        draw_falls_strip(scene, cut_bottom(&area, MIN(doubled >= LEAST_STRIP ? doubled : spare, TALLEST_STRIP)));
        map = lay_map(scene, width - 4, area.height - 2);
    }
    const float *first = scene->weights + queries.begin * shape.steps;
    draw_map(scene, cut_left(&area, width), map,
             &(PanelContent){LOOKS, "", scene->weights,
                             shade_to_fit(RAMP_GATE, first, (queries.end - queries.begin) * shape.steps),
                             reading_of(scene, query_weights(scene), true)});
    if (checked && shape.gives_rows) {
        float *gradients = gradient_map(scene);
        draw_map(scene, area, map,
                 &(PanelContent){RESTS, gain_key(scene), gradients,
                                 shade_to_fit(RAMP_SIGNED, gradients, shape.queries * shape.steps),
                                 reading_of(scene, scene->check ? scene->check->gradients : NULL, false)});
        free(gradients);
    } else if (checked) {
        draw_strip(scene, cut_top(&area, area.height / 3), "attention, over all queries", "",
                   scene->check ? scene->check->weights : NULL, true);
        draw_gradients_strip(scene, cut_top(&area, area.height / 2));
        draw_falls_strip(scene, area);
    }
}

static void draw_pooling(const Scene *scene, Rect area) {
    DrawContext context = draw_context(scene->explorer, scene->grid);
    bool checked = scene->at.shape.axis == 0;
    if (checked && !scene->steps.are_tokens && rnn_axis(context.session->model, context.cursor.rnn) == 0) {
        Rect frame = cut_top(&area, area.height / 4), inside = draw_panel(scene->grid, frame, "input");
        size_t steps = scene->at.shape.steps, given = context.trace->steps,
               first = attention_span(scene->at.steps.begin, steps, given).begin;
        context.all_read = true;
        draw_input_strip(&context, inside,
                         (Axis){first, attention_span(scene->at.steps.end - 1, steps, given).end - first, inside.width},
                         &(Tint){0});
    }
    draw_strip(scene, cut_top(&area, checked ? (area.height + 2) / 3 : area.height), LOOKS, "", scene->weights, true);
    if (!checked)
        return;
    draw_gradients_strip(scene, cut_top(&area, area.height / 2));
    draw_falls_strip(scene, area);
}

static void draw_attention(Explorer *explorer, Grid *grid, Rect area) {
    const Workspace *workspace = &explorer->workspace;
    const Session *session = workspace->session;
    if (!session->model->attention_count) {
        static const KeyHint hints[] = {{"X", "see what its answer rests on"}, {0}};
        draw_key_hints(grid, area, "attention",
                       "This model has no attention: no layer weighs its steps by a softmax. The sample dates has one: "
                       "open --sample dates.",
                       hints);
        return;
    }
    SampleRef input = {workspace->state.source, workspace->state.position};
    const Run *run = workspace->trace->run;
    Scene scene = {explorer, workspace, grid};
    scene.at = attention_cursor(workspace, &scene.weights);
    scene.steps = step_names(session, input, run, scene.at.shape.axis, scene.at.shape.steps);
    scene.queries = step_names(session, input, run, scene.at.shape.query_axis, scene.at.shape.queries);
    scene.answers = answer_names(session, input, run);
    scene.check = current_check(workspace, scene.at.query);
    draw_lead(&scene, &area);
    (scene.at.shape.queries == 1 ? draw_pooling : draw_maps)(&scene, area);
    free(scene.weights);
    free(scene.steps.names);
    free(scene.queries.names);
    free(scene.answers.names);
}

static void attention_view_csv(Explorer *explorer, Text *csv) {
    const AttentionState *state = attention_state(&explorer->workspace);
    attention_csv(state->input_serial == explorer->workspace.input_serial ? &state->latest : &(AttentionResult){0},
                  csv);
}

static const Binding attention_keys[] = {
    {"Down j WheelDown", "attend +1", "query", "↑↓", "go to the next query"},
    {"Up k WheelUp", "attend -1", .does = "go to the query before"},
    {"Right l", "attend +0 +1", "step", "←→", "go to the next step that it weighs"},
    {"Left h", "attend +0 -1", .does = "go to the step before"},
    {"=", "attend poke", "poke", .does = "set this weight, and see what the answer does"},
    {"A", "attention --all", "all the data", .does = "count how often attention finds the step that matters"},
    {"d", "attend next", .does = "show the model's next attention"},
    {0},
};

static const Binding *keys_now(const Explorer *explorer) {
    static const Binding without[] = {{"Escape", "cancel", "back", "esc"}, {0}};
    const Session *session = explorer->workspace.session;
    return session && !session->model->attention_count ? without : attention_keys;
}

const View attention_view = {
    "attention",
    "Attention",
    0,
    "Where attention looks, and whether the answer rests there. A decoder has a row of weights for each token that it "
    "answers, and pooling has one; heads are averaged. Beside them are integrated gradients, which share the answer "
    "out among the steps. The two often differ, since a state that attention picks has read other steps too. Taking "
    "each step away decides between them. A poke sets one weight, and scales the others to make up 1.",
    draw_attention,
    attention_keys,
    attention_view_csv,
    .own_hints = true,
    .keys_now = keys_now,
};
