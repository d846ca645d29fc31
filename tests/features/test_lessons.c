// Every installed lesson is played to its end, and lesson files are held to their format and their limits.
#include "app/job.h"
#include "app/paths.h"
#include "features/lessons/lessons.h"
#include "tests/support/screen.h"

#include <unistd.h>

#define FORMATTED(...) kept(string_format(__VA_ARGS__))

static const char *fixture(void) {
    return source_path("tests/fixtures/lessons/version-1.lesson");
}

static const char *without(const char *text, const char *unwanted) {
    Text rest = {0};
    for (; *text; text++)
        if (!strchr(unwanted, *text))
            text_add_bytes(&rest, text, 1);
    return kept(text_take(&rest));
}

// Whole, in the strip at 80×24; and not cut short on a wide screen either.
static void require_shown(Explorer *explorer, const char *text) {
    const char *screen = screen_text(explorer, 80, 24);
    if (strstr(screen, "read it all") || !strstr(without(screen, " \n"), without(text, " `")))
        test_fail(__FILE__, __LINE__, "cut off: %s\n%s", text, screen);
    REQUIRE_CONTAINS(screen, lesson_value(&lesson_of(&explorer->workspace)->lesson,
                                          lesson_of(&explorer->workspace)->scene, PART_SCENE));
    REQUIRE(!strstr(screen_text(explorer, 116, 24), "read it all"));
}

static void require_done(const LessonState *lesson_state, bool done, const char *after) {
    if ((lesson_state->stage != STAGE_READY && lesson_state->stage != STAGE_ASKING) || lesson_state->done != done)
        test_fail(__FILE__, __LINE__, "%s, scene %zu: %s after %s", lesson_state->lesson.path, lesson_state->scene,
                  lesson_state->done ? "done" : "not done", after);
}

static void require_complete(const Lesson *lesson) {
    size_t questions = 0;
    for (size_t scene = 1; scene <= lesson->scenes; scene++) {
        questions += lesson_part(lesson, scene, PART_ASK, 0) != NULL;
        REQUIRE(!lesson_part(lesson, scene, PART_CHECK, 0) || lesson_part(lesson, scene, PART_WRONG, 0));
    }
    REQUIRE(questions && lesson_part(lesson, 0, PART_RECAP, RECAP_LINES - 1));
}

TEST(every_lesson_plays_to_its_end) {
    Strings paths = lesson_paths();
    REQUIRE(paths.count == 12);
    Explorer *explorer = open_explorer("%s", "");
    for (size_t k = 0; k < paths.count; k++) {
        LessonCheck check;
        Error error;
        REQUIRE_OK(lesson_check(explorer, paths.items[k], &check, &error), error);
        assert_string_equal(kept(strings_join(&check.problems, "\n")), "");
        assert_string_equal(kept(strings_join(&check.notes, "\n")), "");
        lesson_check_free(&check);
        require_complete(&lesson_of(&explorer->workspace)->lesson);
        enter(explorer, "press >");
        REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "to take away");
    }
    strings_free(&paths);
}

TEST(the_first_lesson_builds_the_cell_up_and_needs_only_the_keys_that_it_names) {
    static const struct {
        const char *keys, *drawn, *hidden;
    } scenes[] = {
        {"press Right Right Right Right Right", "memory c", "candidate"},
        {"press b", "i 0.00", "f 1.00"},
        {"press Left Left Left Left", "i 1.00", "f 0.99"},
        {"press c End", "f 1.00", "hidden h"},
        {"press a; poke o = 0", "The output gate hides its memory.", NULL},
    };
    Explorer *explorer = open_explorer("%s", "");
    const LessonState *lesson_state = lesson_of(&explorer->workspace);
    enter(explorer, "press 7 Enter");
    for (size_t k = 0; k < COUNT_OF(scenes); k++) {
        require_done(lesson_state, false, "nothing");
        require_shown(explorer, lesson_state->text);
        const char *asked = lesson_state->question ? lesson_state->question : lesson_state->task;
        REQUIRE_CONTAINS(without(screen_text(explorer, 60, 20), " \n"), without(asked, " `"));
        enter(explorer, scenes[k].keys);
        require_done(lesson_state, true, scenes[k].keys);
        require_shown(explorer, lesson_state->result);
        const char *screen = screen_text(explorer, 80, 24);
        REQUIRE_CONTAINS(screen, "✓ done");
        REQUIRE_CONTAINS(screen, scenes[k].drawn);
        REQUIRE(!scenes[k].hidden || !strstr(screen, scenes[k].hidden));
        enter(explorer, "press >");
    }
}

TEST(a_version_1_lesson_opens) {
    Explorer *explorer = open_explorer("%s", "");
    enter(explorer, FORMATTED("lesson '%s'", fixture()));
    assert_string_equal(lesson_of(&explorer->workspace)->text,
                        "Step 2 of 19 has {no} mark; the cue is −1.0, a third is 0.33, and the class is minus.");
    assert_string_equal(explorer->workspace.view, "map");
    enter(explorer, "answer");
    assert_string_equal(lesson_of(&explorer->workspace)->result, "That is step 5.");
    enter(explorer, "scene +1");
    assert_string_equal(explorer->workspace.session->setup.name, "sensor");
    REQUIRE_CONTAINS(refuse(explorer, "answer"), "no answer");
    REQUIRE_CONTAINS(refuse(explorer, "scene 3"), "from 1 to 2");
    enter(explorer, "lesson close");
    REQUIRE(!strstr(screen_text(explorer, 80, 24), "Another model"));
    REQUIRE_CONTAINS(refuse(explorer, "scene +1"), "no lesson is open");
    REQUIRE_CONTAINS(refuse(explorer, "lesson 99"), "no lesson 99");
}

TEST(a_scene_is_the_same_however_it_is_reached) {
    Explorer *explorer = open_explorer("%s", "");
    enter(explorer, "lesson 2; scene 3");
    const char *cold = screen_text(explorer, 80, 24);
    enter(explorer, "scene 2; input 7; poke c = 3; break 4; suite clear; set tint none; view map; scene +1");
    assert_string_equal(screen_text(explorer, 80, 24), cold);
    REQUIRE_CONTAINS(refuse(explorer, "undo"), "nothing to undo");
    enter(explorer, "open sensor");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "Another model is open");
    enter(explorer, "scene reset");
    assert_string_equal(screen_text(explorer, 80, 24), cold);
}

TEST(a_lesson_shares_the_open_sample_only_if_it_is_whole) {
    Explorer *explorer = open_explorer("--sample latch --range 0:5");
    enter(explorer, "lesson 1");
    Session *first = session_retain(explorer->workspace.session);
    enter(explorer, "lesson 2");
    REQUIRE(first->data->count > 5 && explorer->workspace.session == first);
    session_release(first);
}

TEST(a_key_does_not_wait_for_a_scene_that_needs_coverage) {
    Explorer *explorer = open_explorer("%s", "");
    const char *text = "rnnscope-lesson: 1\ntitle: T\nopen: latch\nscene: S\ntext: {covered(cell)}\n"
                       "scene: T\ndo: suite clear; suite add\ntext: {covered(cell)}\n";
    enter(explorer, FORMATTED("bind w lesson %s", scratch_text("count.lesson", text)));
    explorer_key(explorer, "w");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "Setting the scene");
    while (explorer->workspace.background) {
        job_finish_background(&explorer->workspace);
        explorer_update(explorer);
    }
    require_done(lesson_of(&explorer->workspace), false, "measuring");
    explorer_key(explorer, ">");
    REQUIRE(lesson_of(&explorer->workspace)->stage == STAGE_READY && value_of(explorer, "suite") == 1);
}

TEST(a_scene_waits_for_its_jobs_and_playing_counts_where_it_stops) {
    Explorer *explorer = open_explorer("%s", "");
    const char *text = "rnnscope-lesson: 1\ntitle: T\nopen: latch\nscene: S\ndo: find; goto 7\ntext: at {step}\n";
    enter(explorer, FORMATTED("lesson '%s'", scratch_text("job.lesson", text)));
    assert_string_equal(lesson_of(&explorer->workspace)->text, "at 7");
    enter(explorer, "lesson 1; play");
    require_done(lesson_of(&explorer->workspace), false, "playing past the cue");
    enter(explorer, "break 5; play");
    require_done(lesson_of(&explorer->workspace), true, "playing to the cue");
}

static const char *error_of(Explorer *explorer, const char *text) {
    return refuse(explorer, FORMATTED("lesson '%s'", scratch_text("class/bad.lesson", text)));
}

#define HEAD "rnnscope-lesson: 1\ntitle: T\nopen: latch\n"
#define SCENE HEAD "scene: S\ntext: words\n"

TEST(a_mistake_names_its_file_and_line) {
    static const char *const cases[][2] = {
        {"title: T\n", ":1: a lesson begins with"},
        {"rnnscope-lesson: 3\n", ":1: this lesson has version 3"},
        {HEAD, "at least one 'scene:'"},
        {HEAD "text: early\n", ":4: 'text:' goes after"},
        {HEAD "\n# note\nscene: S\n", ":6: this scene needs 'text:'"},
        {"rnnscope-lesson: 1\ntitle: T\nscene: S\ntext: t\n", ":3: this scene needs 'open:'"},
        {SCENE "more words\n", ":6: write KEY: VALUE"},
        {SCENE "  more\r\ntsak: x\r\n", ":7: "},
        {SCENE "text: again\n", ":6: 'text:' is already on line 5"},
        {SCENE "task:\n", ":6: 'task:' needs something"},
        {SCENE "task: t\ncheck: 1\n", ":7: this scene needs 'answer:'"},
        {SCENE "task: t\nwhen: 1\n", ":7: 'when:' needs 'hint:'"},
        {SCENE "task: t\nhint: h\n", ":7: 'hint:' needs 'when:'"},
        {SCENE "task: t\nwhen: f[\nhint: h\n", ":7: a value is missing"},
        {SCENE "task: t\nwhen: 1\nhint: {x}\n", ":8: {x} has 2 values"},
        {SCENE "do: stpe\n", "step"},
        {SCENE "do: step\ndo: goto 99\n", ":7: there is no step"},
        {SCENE "assume: step > 3\n", ":6: the scene assumes"},
        {SCENE "task: t\ncheck: f[\nanswer: step\n", ":7: a value is missing"},
        {SCENE "task: {step\n", ":6: a '{' is not closed"},
        {SCENE "task: {x}\n", ":6: {x} has 2 values"},
        {SCENE "task: {at(20, c)}\n", "there is no step 20"},
        {SCENE "task: {7:class}\n", ":6: 7 is not a class"},
        {SCENE "task: {7:big}\n", "not 'big'"},
        {SCENE "open: lacth\n", "latch"},
    };
    Explorer *explorer = open_explorer("%s", "");
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        const char *message = error_of(explorer, cases[k][0]);
        REQUIRE_CONTAINS(message, "bad.lesson:");
        REQUIRE_CONTAINS(message, cases[k][1]);
        screen_text(explorer, 80, 24);
    }
}

TEST(a_lesson_only_moves_about) {
    static const char *const commands[] = {"quit",
                                           ":quit",
                                           "step; export a.txt",
                                           "save a.json",
                                           "suite save a.npz",
                                           "suite 'save' a.npz",
                                           "bind x step",
                                           "remember",
                                           "lesson 1",
                                           "scene 1",
                                           "answer",
                                           "press q",
                                           "open digits",
                                           "theme light",
                                           "set theme=light",
                                           "set mouse off",
                                           "errors --out a.csv",
                                           "find --out=a.csv",
                                           "fuzz --out a.npz",
                                           "generate --out a.npz",
                                           "attack --out a.npz",
                                           "compare a.npz",
                                           "choose",
                                           "prompt quit"};
    static const char *const places[] = {"do", "answer", "wrong"};
    Explorer *explorer = open_explorer("%s", "");
    for (size_t k = 0; k < COUNT_OF(commands) * COUNT_OF(places); k++) {
        const char *text =
            FORMATTED(SCENE "task: t\n%s: %s\n", places[k % COUNT_OF(places)], commands[k / COUNT_OF(places)]);
        REQUIRE_CONTAINS(error_of(explorer, text), "bad.lesson:7: ");
        REQUIRE(!explorer->workspace.session && !lesson_of(&explorer->workspace)->session);
    }
}

TEST(a_lesson_opens_only_what_is_beside_it) {
    Error error;
    Blob *model = blob_open(source_path("samples/latch/model.safetensors"), &error);
    REQUIRE_OK(model, error);
    scratch_file("class/own.safetensors", model->bytes, model->size);
    const char *outside = scratch_file("other.safetensors", model->bytes, model->size);
    blob_release(model);
    REQUIRE(symlink(outside, scratch_path("class/link.safetensors")) == 0);
    scratch_text("class/far.json", "{\"rnnscope-setup\": 1, \"model\": \"../other.safetensors\"}");
    const char *const refused[] = {"../other.safetensors", outside, "link.safetensors", "far.json"};
    Explorer *explorer = open_explorer("%s", "");
    for (size_t k = 0; k < COUNT_OF(refused); k++)
        REQUIRE_CONTAINS(error_of(explorer, FORMATTED(SCENE "open: '%s'\n", refused[k])), "outside the lesson's");
    enter(explorer, FORMATTED("lesson '%s'", scratch_text("class/good.lesson", SCENE "open: own.safetensors\n")));
    assert_string_equal(explorer->workspace.session->setup.name, "own.safetensors");
}

TEST(a_long_text_says_where_to_read_the_rest) {
    Text text = {0};
    text_add(&text, SCENE);
    for (int k = 0; k < 60; k++)
        text_add(&text, "  word%d\n", k);
    Explorer *explorer = open_explorer("%s", "");
    enter(explorer, FORMATTED("lesson '%s'", scratch_text("long.lesson", kept(text_take(&text)))));
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "7 read it all");
    enter(explorer, "press 7");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "word59");
}

TEST(the_start_screen_scrolls_to_the_last_lesson) {
    static const char *const folders[] = {"samples", "themes"};
    for (int k = 0; k < 8; k++)
        scratch_text(phrase("data/lessons/%d.lesson", k).text, SCENE);
    for (size_t k = 0; k < COUNT_OF(folders); k++)
        REQUIRE(symlink(source_path(folders[k]), scratch_path(phrase("data/%s", folders[k]).text)) == 0);
    setenv("RNNSCOPE_DATA", scratch_path("data"), true);
    Explorer *explorer = open_explorer("%s", "");
    const char *screen = screen_text(explorer, 80, 24);
    enter(explorer, "scroll end");
    const char *end = screen_text(explorer, 80, 24);
    enter(explorer, "choose");
    setenv("RNNSCOPE_DATA", source_path("."), true);
    REQUIRE_CONTAINS(screen, "digits");
    REQUIRE_CONTAINS(end, "8  T");
    REQUIRE_CONTAINS(screen, "open…");
    REQUIRE_CONTAINS(screen, "↓ more");
    REQUIRE_CONTAINS(lesson_of(&explorer->workspace)->lesson.path, "7.lesson");
}

TEST(presenting_is_black_on_white_and_echoes_keys) {
    Explorer *explorer = open_explorer("%s", "");
    Arguments arguments = {0};
    Error error;
    arguments_set(&arguments, "present", "on");
    REQUIRE_OK(explorer_start(explorer, &arguments, &error), error);
    arguments_free(&arguments);
    enter(explorer, "lesson 1");
    explorer_key(explorer, "Right");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "Right → step");
    REQUIRE(colour_rgb(explorer->theme.inks[INK_BACKGROUND]) == 0xffffff);
    REQUIRE(colour_rgb(explorer->theme.inks[INK_TEXT]) == 0);
    explorer_enter(explorer, "poke c = 0");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), ":poke c = 0");
}

// samples/README.md says why the exceptions cannot do it.
TEST(twenty_inputs_of_a_sample_cover_some_steps_and_all_of_them_leave_some_open) {
    static const char *const names[] = {"cell", "gate", "stepwise", "boundary"};
    Strings samples = strings_split("digits|latch|molecules|prose|reviews|sensor", '|');
    for (size_t k = 0; k < samples.count; k++) {
        Explorer *explorer = open_explorer("--sample %s", samples.items[k]);
        for (size_t m = 0; m < COUNT_OF(names); m++) {
            if (choice_index("latch gate|sensor cell", phrase("%s %s", samples.items[k], names[m]).text) != NOT_FOUND)
                continue;
            Phrase share = phrase("covered(%s) / total(%s)", names[m], names[m]);
            enter(explorer, "suite all");
            REQUIRE(value_of(explorer, share.text) < 1 || string_equal(samples.items[k], "sensor"));
            enter(explorer, "suite clear; suite add 0:20");
            REQUIRE_NEAR(value_of(explorer, share.text), 0.375, 0.125);
        }
    }
    strings_free(&samples);
}

RUN_TESTS(CASE(every_lesson_plays_to_its_end),
          CASE(the_first_lesson_builds_the_cell_up_and_needs_only_the_keys_that_it_names),
          CASE(a_version_1_lesson_opens), CASE(a_scene_is_the_same_however_it_is_reached),
          CASE(a_lesson_shares_the_open_sample_only_if_it_is_whole),
          CASE(a_key_does_not_wait_for_a_scene_that_needs_coverage),
          CASE(a_scene_waits_for_its_jobs_and_playing_counts_where_it_stops), CASE(a_mistake_names_its_file_and_line),
          CASE(a_lesson_only_moves_about), CASE(a_lesson_opens_only_what_is_beside_it),
          CASE(a_long_text_says_where_to_read_the_rest), CASE(the_start_screen_scrolls_to_the_last_lesson),
          CASE(presenting_is_black_on_white_and_echoes_keys),
          CASE(twenty_inputs_of_a_sample_cover_some_steps_and_all_of_them_leave_some_open))
