// Forecasts of several series and rows: their scores, their names and their curve.
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <math.h>

// "old mill" rises by 1 a day and quay by 3, so the last value misses by that much for each day ahead.
static const char *two_ramps(void) {
    Text table = {0};
    text_add(&table, "day,site,load\n");
    for (int day = 1; day <= 20; day++)
        text_add(&table, "2024-03-%02d,old mill,%d\n2024-03-%02d,quay,%d\n", day, day, day, 3 * day);
    const char *data = scratch_text("ramps.csv", kept(text_take(&table))), *model = scratch_path("model.safetensors");
    run_json("train %s --group site --window 4 --input load --labels load,load,load --layers gru:3,dense:3 --epochs 1 "
             "--out %s",
             data, model);
    return kept(string_format("%s %s --group site --window 4 --labels load", model, data));
}

static double figure(const cJSON *report, const char *list, int item, const char *key) {
    return json_number(cJSON_GetArrayItem(json_get(report, list), item), key, NAN);
}

TEST(the_last_value_is_scored_overall_by_horizon_and_by_series) {
    const char *files = two_ramps();
    const cJSON *report = run_json("predict %s", files);
    double rmse = json_number(report, "rmse", NAN), by_horizon = 0, by_series = 0;
    REQUIRE_NEAR(json_number(report, "last_value_rmse", NAN), sqrt(5 * 14 / 3.0), 1e-5);
    for (int k = 0; k < 3; k++) {
        REQUIRE_NEAR(figure(report, "horizons", k, "last_value_rmse"), (k + 1) * sqrt(5), 1e-5);
        by_horizon += pow(figure(report, "horizons", k, "rmse"), 2) / 3;
    }
    for (int k = 0; k < 2; k++) {
        REQUIRE(figure(report, "series", k, "count") == 14);
        REQUIRE_NEAR(figure(report, "series", k, "last_value_rmse"), (2 * k + 1) * sqrt(14 / 3.0), 1e-5);
        by_series += pow(figure(report, "series", k, "rmse"), 2) / 2;
    }
    REQUIRE_NEAR(sqrt(by_horizon), rmse, 1e-4);
    REQUIRE_NEAR(sqrt(by_series), rmse, 1e-4);
    REQUIRE_NEAR(json_number(run_json("train %s --epochs 1", files), "last_value_rmse", NAN), sqrt(5 * 14 / 3.0), 1e-5);
    REQUIRE_CONTAINS(run_program("errors %s --count 1 --output-scale 0", files).out, "quay 2024-03-20");
}

TEST(a_model_no_better_than_the_last_value_is_sent_to_diagnose) {
    const char *sensor = source_path("samples/sensor/setup.json");
    const cJSON *report = run_json("predict %s", sensor);
    REQUIRE(!json_get(report, "warning") &&
            json_number(report, "rmse", NAN) < json_number(report, "last_value_rmse", NAN));
    const char *files = two_ramps();
    report = run_json("predict %s --range 0:14 --output-scale 0 --output-offset 11.5", files);
    REQUIRE_CONTAINS(json_string(report, "warning", ""), "no better than the last value (2.16)");
    const char *warning = json_string(report, "warning", "");
    REQUIRE_CONTAINS(warning, "rnnscope diagnose");
}

TEST(an_input_is_reached_by_series_and_time_and_its_forecast_is_a_curve) {
    const char *files = two_ramps();
    Explorer *explorer = open_explorer("%s", files);
    enter(explorer, "input quay 6 Mar 2024");
    const char *screen = screen_text(explorer, 130, 36);
    REQUIRE_CONTAINS(screen, "input 16 · quay");
    REQUIRE_CONTAINS(screen, "1 to 3 rows ahead");
    enter(explorer, "input old mill 2024-03-05");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "input 1 · old mill");
    REQUIRE_REFUSAL(run_program("explain %s --index 'quay 2024-03-19'", files), 2, "from 2024-03-04 to 2024-03-17");
    REQUIRE_REFUSAL(run_program("explain %s --index 2024-03-05", files), 2, "names no series");
}

// The RMSE is that between the fixture's first x and its y, which came from the framework.
TEST(a_reconstruction_is_drawn_against_the_input) {
    const char *folder = source_path("tests/fixtures/zoo/onnx-export-keras-autoencoder");
    const char *screen = screen_text(open_explorer("%s/model.onnx %s/x.npy", folder, folder), 130, 36);
    REQUIRE_CONTAINS(screen, "reconstruction");
    REQUIRE_CONTAINS(screen, "RMSE 0.975 ");
}

RUN_TESTS(CASE(a_reconstruction_is_drawn_against_the_input),
          CASE(the_last_value_is_scored_overall_by_horizon_and_by_series),
          CASE(a_model_no_better_than_the_last_value_is_sent_to_diagnose),
          CASE(an_input_is_reached_by_series_and_time_and_its_forecast_is_a_curve))
