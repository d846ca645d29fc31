// Overview, and the views that start their own work.
#include "features/memory/memory.h"
#include "features/overview/overview.h"
#include "features/rank/state.h"
#include "rnnscope/formats/array_file.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/random_model.h"
#include "tests/support/screen.h"

#include <fcntl.h>
#include <unistd.h>

static const char REVIEWS[] = "--sample reviews --range 0:300 --reference-range 0:300";

TEST(it_shows_the_layers_the_score_the_findings_and_the_assumptions) {
    Explorer *explorer = open_explorer("%s", REVIEWS);
    double accuracy = json_number(run_json("predict %s", REVIEWS), "accuracy", NAN);
    enter(explorer, "press 9");
    const char *screen = screen_text(explorer, 140, 40);
    const char *parts[] = {"The model overfits", "● lstm_1", "40 × 16", "300 texts", "curly quotation marks"};
    for (size_t k = 0; k < COUNT_OF(parts); k++)
        REQUIRE_CONTAINS(screen, parts[k]);
    REQUIRE_CONTAINS(screen, phrase("accuracy   %.3g", accuracy).text);
    enter(explorer, "press y");
    REQUIRE(string_equal(explorer->workspace.view, "diagnose"));
    enter(explorer, "press 9 Left Down Down Enter");
    REQUIRE(string_equal(explorer->workspace.view, "step"));
}

TEST(a_forecast_stands_over_repeating_the_last_value) {
    const char *files = "--sample sensor --range 10:50 --reference-range 0:60";
    double last = json_number(run_json("predict %s", files), "last_value_rmse", NAN);
    Explorer *explorer = open_explorer("%s", files);
    enter(explorer, "view overview");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), phrase("last value %.3g", last).text);
    const cJSON *kept_by_where =
        run_json("predict --sample sensor --reference-range 0:60 --where 'input >= 10 and input < 50'");
    REQUIRE_NEAR(json_number(kept_by_where, "last_value_rmse", NAN), last, 1e-9);
}

TEST(a_filter_does_not_make_the_model_look_broken) {
    Explorer *explorer = open_explorer("--sample latch");
    enter(explorer, "filter label == plus; view overview");
    REQUIRE(diagnose_state(&explorer->workspace)->diagnosis.inputs == 200);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "Nothing stands out");
}

TEST(enter_changes_an_assumption) {
    Explorer *explorer = open_explorer("--sample digits --range 0:20 --reference-range 0:20");
    enter(explorer, "input 7; view overview");
    enter(explorer, phrase("item %zu; item open", panel_rows(&explorer->workspace, PANEL_FINDINGS)).text);
    REQUIRE_CONTAINS(explorer->prompt.text, "assume --scale");
    REQUIRE_CONTAINS(refuse(explorer, "assume --scale 1,2"), "--scale");
    enter(explorer, "reload; assume --scale 0.5");
    REQUIRE(explorer->workspace.session->data->scale[0] == 0.5F && value_of(explorer, "input") == 7);
    REQUIRE(!strstr(screen_text(explorer, 140, 40), "scaled by 1/255"));
}

TEST(only_a_doubt_about_the_graph_stays_on_every_screen) {
    const char *folder = source_path("tests/fixtures/zoo/pytorch-idle-pool");
    Explorer *explorer = open_explorer("%s/model.pt %s/x.npy", folder, folder);
    enter(explorer, "press Right 2");
    explorer_key(explorer, "Left");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "! this may not be the model's graph");
    enter(explorer, "press 9");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "may not be the model that was trained");
    explorer = open_explorer("--sample latch");
    REQUIRE(!strstr(screen_text(explorer, 80, 24), "press 9") && !first_doubt(explorer->workspace.session));
}

static const char *said_on_opening(const char *files) {
    Explorer *explorer = open_explorer("%s", files);
    int wake = open("/dev/null", O_WRONLY);
    workspace_set_wake(&explorer->workspace, wake);
    explorer_update(explorer);
    job_finish_background(&explorer->workspace);
    job_finish_for_view(&explorer->workspace);
    const char *said = kept(string_copy(explorer->workspace.message));
    explorer_key(explorer, "Right");
    REQUIRE(diagnosis_is_current(&explorer->workspace));
    REQUIRE(!explorer->workspace.message);
    job_discard(&explorer->workspace);
    workspace_set_wake(&explorer->workspace, -1);
    close(wake);
    return said ? said : "";
}

TEST(step_says_once_that_there_is_a_finding) {
    REQUIRE_CONTAINS(said_on_opening(REVIEWS), "9 shows why");
    assert_string_equal(said_on_opening("--sample latch"), "");
}

TEST(a_very_long_input_is_not_diagnosed_unasked) {
    enum { LONG = 40000 };
    static const float x[LONG];
    Error error;
    Array array = array_of(TYPE_F32, x, 3, (const size_t[]){1, LONG, 1});
    REQUIRE_OK(npy_write(scratch_path("long.npy"), &array, &error), error);
    Workspace *workspace = &open_explorer("%s %s", hand_model(), scratch_path("long.npy"))->workspace;
    int wake = open("/dev/null", O_WRONLY);
    workspace_set_wake(workspace, wake);
    explorer_update(explorer_of(workspace));
    job_finish_background(workspace);
    job_finish_for_view(workspace);
    REQUIRE(!diagnosis_is_current(workspace));
    workspace_set_wake(workspace, -1);
    close(wake);
    enter(explorer_of(workspace), "view overview");
    REQUIRE(diagnosis_is_current(workspace));
}

// The row whose node a lane leads up to.
static size_t row_above(const Diagram *diagram, size_t row, size_t lane) {
    while (diagram->rows[--row].lane != lane)
        REQUIRE(row && (diagram->rows[row].lines[2 * lane] & (LINE_UP | LINE_DOWN)) == (LINE_UP | LINE_DOWN));
    REQUIRE(diagram->rows[row].lines[2 * lane] & LINE_DOWN);
    return row;
}

static bool is_drawn_from(const Diagram *diagram, size_t row, size_t value) {
    const DiagramRow *own = &diagram->rows[row];
    for (size_t lane = 0; 2 * lane < diagram->cells; lane++) {
        bool joins =
            own->lines[2 * lane] & LINE_UP && (lane == own->lane || own->lines[2 * lane] & (LINE_LEFT | LINE_RIGHT));
        const DiagramRow *source = joins ? &diagram->rows[row_above(diagram, row, lane)] : NULL;
        if (source && value >= source->first && value <= source->last)
            return true;
    }
    return false;
}

static bool reads(const Model *model, const DiagramRow *row, const DiagramRow *source) {
    for (size_t value = MAX(row->first, 1); value <= row->last; value++)
        for (size_t k = 0; k < model->layers[value - 1].from_count; k++)
            if (model->layers[value - 1].from[k] >= source->first && model->layers[value - 1].from[k] <= source->last)
                return true;
    return false;
}

TEST(each_edge_of_a_random_graph_is_drawn_and_no_other) {
    for (uint64_t seed = 0; seed < 200; seed++) {
        Model *model = random_model(seed, RANDOM_GRAPH);
        Diagram diagram = diagram_of(model);
        size_t layers = 0;
        for (size_t row = 0; row < diagram.count; row++) {
            const DiagramRow *own = &diagram.rows[row];
            for (size_t above = 0; above < row; above++) {
                const DiagramRow *source = &diagram.rows[above];
                REQUIRE(is_drawn_from(&diagram, row, source->first) == reads(model, own, source));
            }
            for (size_t value = MAX(own->first, 1); value <= own->last; value++) {
                const Layer *layer = &model->layers[value - 1];
                layers += layer->kind != LAYER_INPUT;
                for (size_t k = 0; k < layer->from_count; k++)
                    REQUIRE(layer->from[k] >= own->first || is_drawn_from(&diagram, row, layer->from[k]));
            }
        }
        REQUIRE(layers == model->layer_count - (model->input_count - 1));
        diagram_free(&diagram);
        model_release(model);
    }
}

TEST(memory_rank_and_diagnose_open_on_their_answers) {
    Explorer *explorer = open_explorer("--sample latch --range 0:40 --reference-range 0:40");
    const char *leads[][2] = {{"memory", "Half the answers settle by step"},
                              {"rank", "no wrong answer (fault) to find"},
                              {"diagnose", "Nothing stands out"}};
    enter(explorer, "input 5; poke c[0] = 1");
    for (size_t k = 0; k < COUNT_OF(leads); k++) {
        enter(explorer, phrase("view %s", leads[k][0]).text);
        REQUIRE_CONTAINS(screen_text(explorer, 80, 24), leads[k][1]);
    }
    REQUIRE(explorer->workspace.state.poke_count == 1 && value_of(explorer, "input") == 5);
    explorer = open_explorer("%s", hand_model());
    enter(explorer, "view memory");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "There are no inputs to measure");
}

// The latch is told its answer in its first steps, and the forecast needs only its last.
TEST(memory_says_that_the_end_will_do_only_where_it_does) {
    Explorer *explorer = open_explorer("--sample sensor --range 0:40 --reference-range 0:60");
    enter(explorer, "view memory");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "needs only its last");
    explorer = open_explorer("--sample latch");
    enter(explorer, "view memory");
    REQUIRE(!strstr(screen_text(explorer, 140, 40), "needs only its last"));
}

TEST(rank_names_the_methods_that_it_skips_once_for_each_reason) {
    const char *notes = run_program("rank --sample sensor --range 0:12 --reference-range 0:30 --method all").err;
    REQUIRE_CONTAINS(notes, "deepvec, deepstate, gini");
    REQUIRE(!strstr(strstr(notes, "needs classes") + 1, "needs classes"));
}

RUN_TESTS(CASE(it_shows_the_layers_the_score_the_findings_and_the_assumptions),
          CASE(a_forecast_stands_over_repeating_the_last_value), CASE(a_filter_does_not_make_the_model_look_broken),
          CASE(enter_changes_an_assumption), CASE(only_a_doubt_about_the_graph_stays_on_every_screen),
          CASE(step_says_once_that_there_is_a_finding), CASE(a_very_long_input_is_not_diagnosed_unasked),
          CASE(each_edge_of_a_random_graph_is_drawn_and_no_other), CASE(memory_rank_and_diagnose_open_on_their_answers),
          CASE(memory_says_that_the_end_will_do_only_where_it_does),
          CASE(rank_names_the_methods_that_it_skips_once_for_each_reason))
