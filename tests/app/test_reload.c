// Files that are cut short, written over or replaced while they are open.
#include "rnnscope/formats/array_file.h"
#include "tests/support/hand_model.h"
#include "tests/support/screen.h"
#include "tests/support/tmux.h"
#include "ui/view.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { INPUTS = 4000, STEPS = 5 }; // many pages

// By a rename. Input k is `value` + k throughout, which at step 0 is c[0]. The file is dated long ago, as a write
// within one tick of the clock would not be seen.
static const char *save_data(const char *name, float value, size_t count, size_t steps) {
    float *x = NEW(float, count *steps);
    for (size_t k = 0; k < count; k++)
        for (size_t step = 0; step < steps; step++)
            x[k * steps + step] = value + (float)k;
    NamedArray named = {"x", array_of(TYPE_F32, x, 3, (const size_t[]){count, steps, 1})};
    const char *path = scratch_path(name);
    Error error;
    REQUIRE_OK(string_ends(name, ".npz") ? npz_write(path, &named, 1, &error) : npy_write(path, &named.array, &error),
               error);
    REQUIRE(utimensat(AT_FDCWD, path, (const struct timespec[]){{1000}, {1000}}, 0) == 0);
    free(x);
    return path;
}

// In place, as numpy.save does.
static void write_over(const char *path, float value, size_t count, size_t steps) {
    Error error;
    Blob *blob = blob_open(save_data(phrase("next%s", path_extension(path)).text, value, count, steps), &error);
    FILE *file = fopen(path, "wb");
    REQUIRE(blob && file && fwrite(blob->bytes, 1, blob->size, file) == blob->size && fclose(file) == 0);
    blob_release(blob);
}

static void cut_short(const char *path) {
    REQUIRE(truncate(path, 200) == 0);
}

static void write_others(const char *path) {
    write_over(path, 100, INPUTS, STEPS);
}

static void require_command_fails(const char *name, const char *changed, const char *out,
                                  void (*change)(const char *)) {
    Explorer *explorer = open_explorer("%s %s --reference %s", hand_model(), save_data("data.npy", 1, INPUTS, STEPS),
                                       save_data("reference.npz", 1, INPUTS, STEPS));
    Session *session = explorer->workspace.session;
    const Command *command = command_find(name);
    Arguments options = {0};
    Settings settings = {0};
    arguments_set(&options, "out", scratch_path(out));
    arguments_set(&options, "threads", "3");
    Request request = {session, &session->setup, &options, &settings, .result = allocate(1, command->result_size)};
    Report report = report_new();
    Error error = {0};
    change(scratch_path(changed));
    REQUIRE(!command_run(command, &request, &report, &error) && error.status == STATUS_FAILED);
    REQUIRE_CONTAINS(error.message, phrase("%s: changed while it was in use", changed).text);
    REQUIRE(!file_exists(scratch_path(out)));
    command_free_result(command, request.result);
    report_free(&report);
    arguments_free(&options);
    mappings_forget_changes();
}

TEST(a_command_names_the_file_and_writes_nothing) {
    require_command_fails("predict", "data.npy", "out.npy", cut_short);
    require_command_fails("predict", "data.npy", "out.csv", write_others);
    require_command_fails("trace", "data.npy", "out.npz", cut_short);
    require_command_fails("cover", "reference.npz", "out.svg", cut_short);
    require_command_fails("cover", "reference.npz", "out.svg", write_others);
}

TEST(a_change_counts_after_the_file_is_closed) {
    Error error;
    const char *path = save_data("labels.npy", 1, INPUTS, STEPS);
    Blob *blob = blob_open(path, &error);
    REQUIRE(blob && chmod(path, 0600) == 0 && mappings_check(&error));
    cut_short(path);
    REQUIRE(blob->bytes[blob->size - 1] == 0);
    blob_release(blob);
    REQUIRE(!mappings_check(&error) && strstr(error.message, "labels.npy"));
    REQUIRE(!file_write(scratch_path("result"), "1", 1, &error) && !file_exists(scratch_path("result")));
    mappings_forget_changes();
    REQUIRE(mappings_check(&error));
}

TEST(the_explorer_shows_nothing_of_a_file_that_was_written_over) {
    const char *path = save_data("data.npy", 1, INPUTS, STEPS);
    Explorer *explorer = open_explorer("%s %s", hand_model(), path);
    enter(explorer, "input 3000; goto 2 1; set map.signal c; break when c[0] > 9; view map");
    cut_short(path);
    REQUIRE_CONTAINS(refuse(explorer, "errors"), "data.npy: changed while it was in use");
    explorer_update(explorer);
    const char *screen = screen_text(explorer, 200, 24);
    REQUIRE(strstr(screen, "F5  reload") && !strstr(screen, "4,000 inputs"));
    REQUIRE_CONTAINS(refuse(explorer, "print c[0]"), "needs a model");
    REQUIRE_CONTAINS(refuse(explorer, "reload"), "data.npy");
    enter(explorer, "view start");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "F5 reloads");

    write_others(path);
    explorer_key(explorer, "F5");
    const Workspace *workspace = &explorer->workspace;
    const State *now = &workspace->state;
    assert_string_equal(workspace->message, "Reloaded.");
    REQUIRE(now->position == 3000 && now->cursor.step == 2 && now->cursor.unit == 1 && now->breakpoint_count == 1);
    REQUIRE(string_equal(workspace->view, "map") && setting_is(&now->settings, "map.signal", "c"));
    REQUIRE(!strstr(screen_text(explorer, 80, 24), "F5"));
    enter(explorer, "goto 0");
    REQUIRE(value_of(explorer, "c[0]") == 3100);
}

TEST(a_replaced_file_stays_as_it_was_until_it_is_reloaded) {
    Explorer *explorer = open_explorer("%s %s", hand_model(), save_data("data.npz", 1, INPUTS, STEPS));
    REQUIRE(!strstr(screen_text(explorer, 80, 24), "changed"));
    save_data("data.npz", 1000, 10, 3);
    enter(explorer, "input 3000");
    REQUIRE(value_of(explorer, "c[0]") == 3001);
    enter(explorer, "goto 4 1; poke h[1] = 1");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "data.npz has changed on disk");
    assert_string_equal(enter(explorer, "reload"), "Reloaded, without the input, the step, the pokes.");
    REQUIRE(value_of(explorer, "c[0]") == 1000 && explorer->workspace.state.cursor.unit == 1);
    REQUIRE(!strstr(screen_text(explorer, 80, 24), "changed"));
}

TEST(f5_reloads_in_every_view) {
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    for (size_t k = 0; all_features[k]; k++)
        for (size_t part = 0; part < MOST_PARTS && all_features[k]->views[part]; part++) {
            workspace_set_view(&explorer->workspace, all_features[k]->views[part]->name);
            assert_string_equal(explorer_binding(explorer, "F5"), "reload");
        }
    REQUIRE_CONTAINS(refuse(open_explorer("%s", ""), "reload"), "no files");
}

TEST(the_terminal_notices_without_a_key) {
    tmux_open();
    const char *path = save_data("live.npy", 1, INPUTS, STEPS);
    start_program("", kept(string_format("%s %s -e goto\\ 3", hand_model(), path)));
    wait_for("step 3 of");
    cut_short(path);
    wait_for("reload the files");
    write_over(path, 100, 7, STEPS);
    press("F5");
    REQUIRE_CONTAINS(wait_for("Reloaded."), "step 3 of");
}

RUN_TESTS(CASE(a_command_names_the_file_and_writes_nothing), CASE(a_change_counts_after_the_file_is_closed),
          CASE(the_explorer_shows_nothing_of_a_file_that_was_written_over),
          CASE(a_replaced_file_stays_as_it_was_until_it_is_reloaded), CASE(f5_reloads_in_every_view),
          cmocka_unit_test_teardown(the_terminal_notices_without_a_key, tmux_close))
