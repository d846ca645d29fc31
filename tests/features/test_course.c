// Questions, the recap, a learner's progress, the marks of a class, and the check of a lesson file.
#include "features/lessons/lessons.h"
#include "tests/support/screen.h"

#define FORMATTED(...) kept(string_format(__VA_ARGS__))

static const char *lesson_fixture(void) {
    return source_path("tests/fixtures/lessons/version-2.lesson");
}

static const char *progress_fixture(void) {
    return source_path("tests/fixtures/progress/version-1.json");
}

static const char *screen(Explorer *explorer) {
    return screen_text(explorer, 80, 24);
}

static const char *contents(const char *path) {
    Error error;
    char *text = file_read_text(path, 1 << 16, &error);
    REQUIRE_OK(text, error);
    return kept(text);
}

// As from a terminal, with its state in that folder; or without one, for NULL.
static Explorer *open_lesson(const char *home, const char *path) {
    Explorer *explorer = open_explorer("%s", "");
    if (home)
        setenv("XDG_STATE_HOME", scratch_path(home), true);
    explorer->workspace.program.keeps_history = home;
    enter(explorer, FORMATTED("lesson '%s'", path));
    return explorer;
}

static Mark mark_of(const Explorer *explorer, size_t scene) {
    return lesson_state_mark(lesson_of(&explorer->workspace), scene);
}

TEST(a_question_comes_before_its_task) {
    Explorer *explorer = open_lesson(NULL, lesson_fixture());
    const LessonState *playing = lesson_of(&explorer->workspace);
    REQUIRE_CONTAINS(screen(explorer), "Where is the cue, from step 2?");
    REQUIRE_CONTAINS(screen(explorer), "a) behind   b) ahead   c) here");
    REQUIRE(!strstr(screen(explorer), "Go to it") && !strstr(screen(explorer), "a attack"));
    enter(explorer, "goto 5; goto 2; press a");
    REQUIRE(!playing->done);
    REQUIRE_CONTAINS(screen(explorer), "Nothing is in the memory yet.");
    enter(explorer, "press c");
    REQUIRE_CONTAINS(screen(explorer), "The mark is 0 here.");
    REQUIRE_CONTAINS(refuse(explorer, "guess d"), "from a to c");
    int x, y;
    screen(explorer);
    find_text(explorer, "ahead", &x, &y);
    explorer_click(explorer, x, y);
    REQUIRE_CONTAINS(screen(explorer), "It is 3 steps on.");
    assert_string_equal(explorer_binding(explorer, "a"), "attack");
    REQUIRE_CONTAINS(refuse(explorer, "guess a"), "no question");
    REQUIRE_CONTAINS(enter(explorer, "press >"), "still to do");
    enter(explorer, "press R; view coverage");
    REQUIRE_CONTAINS(screen(explorer), "Go back to Step.");
    enter(explorer, "view step; goto 5");
    assert_string_equal(playing->result, "That is step 5.");
    assert_string_equal(explorer->workspace.view, "map");
}

TEST(a_text_that_would_be_false_is_withheld) {
    Explorer *explorer = open_lesson(NULL, lesson_fixture());
    enter(explorer, "press b; poke f = 0; goto 4; poke c = 5; goto 5");
    REQUIRE_CONTAINS(lesson_of(&explorer->workspace)->result, "not with the result");
}

TEST(work_that_was_stopped_solves_nothing) {
    Explorer *explorer = open_explorer("%s", "");
    enter(explorer, "lesson 11; scene 3; guess a");
    explorer_key(explorer, "T");
    explorer_key(explorer, "Escape");
    enter(explorer, "");
    REQUIRE(!lesson_of(&explorer->workspace)->done);
    REQUIRE_CONTAINS(screen(explorer), "The work was stopped");
}

TEST(a_lesson_ends_on_its_recap) {
    Explorer *explorer = open_lesson(NULL, lesson_fixture());
    enter(explorer, "press ! > a");
    assert_string_equal(lesson_of(&explorer->workspace)->result, "At step 19 it says minus.");
    REQUIRE_CONTAINS(enter(explorer, "press > >"), "1 of 2 tasks done, 1 shown");
    REQUIRE_CONTAINS(screen(explorer), "1  The first line, with a key.");
    REQUIRE_CONTAINS(screen(explorer), "3  The third.");
    enter(explorer, "press Enter Enter");
    assert_string_equal(explorer->prompt.text, "progress ");
    enter(explorer, "lesson 1; lesson close; view lessons");
    REQUIRE(!strstr(screen(explorer), "The third."));
}

TEST(the_first_mark_of_a_scene_stands) {
    Explorer *explorer = open_lesson(NULL, lesson_fixture());
    enter(explorer, "press !");
    REQUIRE_CONTAINS(screen(explorer), "! shown");
    enter(explorer, "press R; goto 5");
    REQUIRE(lesson_of(&explorer->workspace)->done && mark_of(explorer, 1) == MARK_SHOWN);
    enter(explorer, "press > b a !");
    REQUIRE(mark_of(explorer, 2) == MARK_SOLVED);
    REQUIRE(!file_exists(scratch_path("state/rnnscope/progress.json")));
}

TEST(a_lesson_resumes_where_it_was_left) {
    enter(open_lesson("resume", lesson_fixture()), "press b; goto 5; press >");
    Explorer *explorer = open_lesson("resume", lesson_fixture());
    REQUIRE(lesson_of(&explorer->workspace)->scene == 2 && mark_of(explorer, 1) == MARK_SOLVED);
    REQUIRE_CONTAINS(screen(explorer), "You left this lesson at scene 2");
    enter(explorer, "press > >");
    explorer = open_lesson("resume", lesson_fixture());
    REQUIRE(lesson_of(&explorer->workspace)->scene == 1 && mark_of(explorer, 1) == MARK_SOLVED);
}

TEST(version_1_progress_opens_and_what_another_explorer_wrote_is_kept) {
    Explorer *explorer = open_lesson("both", lesson_fixture());
    const char *path = scratch_text("both/rnnscope/progress.json", contents(progress_fixture()));
    enter(explorer, "scene 3");
    REQUIRE(mark_of(explorer, 1) == MARK_SOLVED && mark_of(explorer, 2) == MARK_SHOWN);
    REQUIRE_CONTAINS(contents(path), "03-more");
}

TEST(progress_that_cannot_be_read_is_left_alone) {
    static const char *const texts[] = {"{\"rnnscope-progress\": 2}", "{\"rnnscope-progress\": 1, \"less"};
    for (size_t k = 0; k < COUNT_OF(texts); k++) {
        const char *path = scratch_text("broken/rnnscope/progress.json", texts[k]);
        Explorer *explorer = open_lesson("broken", lesson_fixture());
        REQUIRE_CONTAINS(screen(explorer), "not saved");
        enter(explorer, "press b; goto 5; progress");
        REQUIRE(mark_of(explorer, 1) == MARK_SOLVED);
        REQUIRE_CONTAINS(screen(explorer), "only until you quit");
        assert_string_equal(contents(path), texts[k]);
    }
}

#define HEAD "rnnscope-lesson: 2\ntitle: T\nopen: latch\n"
#define TASK "text: t\ntask: t\ncheck: step == 5\n"

TEST(a_mark_follows_its_scene_when_the_lesson_is_edited) {
    const char *path = scratch_text("edited.lesson", HEAD "scene: A\n" TASK "answer: goto 5\n");
    enter(open_lesson("edit", path), "goto 5");
    scratch_text("edited.lesson", HEAD "scene: New\n" TASK "answer: goto 5\nscene: A\n" TASK "answer: goto 5\n");
    Explorer *explorer = open_lesson("edit", path);
    REQUIRE(mark_of(explorer, 1) == MARK_OPEN && mark_of(explorer, 2) == MARK_SOLVED);
}

TEST(a_class_makes_one_table) {
    Explorer *explorer = open_lesson(NULL, lesson_fixture());
    const char *own = scratch_path("own.json"), *csv = scratch_path("marks.csv");
    enter(explorer, FORMATTED("press a b > > a; progress '%s' =1+1, Jr", own));
    Strings paths = {0};
    strings_add(&paths, "%s", progress_fixture());
    strings_add(&paths, "%s", own);
    Report report = report_new();
    Error error;
    REQUIRE_OK(report_marks(&paths, csv, &report, &error), error);
    assert_string_equal(contents(csv),
                        FORMATTED("learner,file,solved,shown,open,guesses,right_guesses,03-more 1: Begun,"
                                  "\"version-2 1: Guess, then look\",version-2 2: Only a question\n"
                                  "Ada,%s,1,1,1,1,0,open,solved,shown\n"
                                  "\"'=1+1, Jr\",%s,1,0,2,2,1,open,open,solved\n",
                                  progress_fixture(), own));
    const cJSON *guesses = json_get(report.json, "wrong_guesses");
    REQUIRE(cJSON_GetArraySize(guesses) == 1 && json_number(guesses->child, "learners", 0) == 2);
    assert_string_equal(json_string(guesses->child, "guess", ""), "behind");
    REQUIRE_CONTAINS(kept(strings_join(&report.lines, "\n")), "○   ✓!");
    report_free(&report);
    strings_free(&paths);
    const char *other = scratch_text("setup.json", "{\"rnnscope-setup\": 2}");
    REQUIRE_CONTAINS(refuse(explorer, FORMATTED("marks '%s' '%s'", own, other)), "setup.json: is not a progress file");
    REQUIRE_CONTAINS(refuse(explorer, FORMATTED("progress '%s'", other)), "write to another name");
    REQUIRE_CONTAINS(refuse(explorer, "progress Ada Byron"), "a .json file first");
    const char *odd = scratch_text("odd.json", "{\"rnnscope-progress\": 1, \"lessons\": [{\"name\": \"n\", \"title\": "
                                               "\"t\", \"at\": 1, \"scenes\": [{\"scene\": 1, \"title\": \"s\"}]}]}");
    REQUIRE_CONTAINS(refuse(explorer, FORMATTED("marks '%s'", odd)), "odd.json: a scene of n needs");
}

// Its problems, then its notes.
static const char *checked(const char *path) {
    Explorer *explorer = open_explorer("%s", "");
    LessonCheck check;
    Error error;
    REQUIRE_OK(lesson_check(explorer, path, &check, &error), error);
    const char *all =
        FORMATTED("%s|%s", kept(strings_join(&check.problems, "\n")), kept(strings_join(&check.notes, "\n")));
    lesson_check_free(&check);
    return all;
}

#define SCENE HEAD "scene: S\n" TASK
#define LONG "so many words that they fill one whole row of the strip, and some more of the next. "

TEST(the_check_names_each_line_that_misbehaves) {
    static const char *const cases[][2] = {
        {SCENE "answer: goto 4\n", ":8: the answer does not pass the check|"},
        {SCENE "answer: goto 99\n", ":8: there is no step"},
        {SCENE "answer: goto 5\nwrong: step 5\n", ":9: this wrong attempt passes the check|"},
        {SCENE "answer: goto 5\nwrong: goto 99\n", ":9: there is no step"},
        {SCENE "answer: goto 5\ndo: goto 5\n", ":7: the check holds before anything is done|"},
        {SCENE "answer: goto 5\nexpect: c[0] > 0\n", ":9: this does not hold after the answer|"},
        {SCENE "answer: goto 5\nshows: my own words\ndone: my own words\n", ":9: the view does not say this"},
        {SCENE "answer: goto 5\ndone: {x}\n", ":9: {x} has 2 values"},
        {SCENE "answer: goto 5\nwhen: step == 9\nhint: h\n", ":9: no 'wrong:' leads to this hint"},
        {SCENE "answer: goto 5\ndone: " LONG LONG LONG LONG "\n", ":9: this is cut short"},
        {SCENE "answer: goto 5\nassume: step\nscene: T\n" TASK "answer: goto 4\n", ":14: the answer does not pass"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        REQUIRE_CONTAINS(checked(scratch_text("check.lesson", cases[k][0])), cases[k][1]);
    assert_string_equal(checked(lesson_fixture()), "|");
    assert_string_equal(checked(source_path("tests/fixtures/lessons/version-1.lesson")), "|");
}

#define WORDS HEAD "scene: S\ntext: t\n"
#define CHOICE "choice: c\nreply: r\n"

TEST(a_question_is_held_to_its_format) {
    static const char *const cases[][2] = {
        {"rnnscope-lesson: 1\ntitle: T\nrecap: r\n", ":3: 'recap:' is new in version 2"},
        {WORDS "ask: q\n" CHOICE, ":6: this scene needs 'right:'"},
        {WORDS "ask: q\nright: r\n", ":6: this scene needs 'choice:'"},
        {WORDS CHOICE, ":6: this scene needs 'ask:'"},
        {WORDS "ask: q\nright: r\nchoice: c\n", ":8: 'choice:' needs 'reply:'"},
        {WORDS "ask: q\nreply: r\nright: r\n" CHOICE, ":7: 'reply:' needs 'choice:'"},
        {WORDS "ask: q\nright: r\nright: s\n", ":8: 'right:' is already on line 7"},
        {WORDS "ask: q\nright: r\n" CHOICE CHOICE CHOICE CHOICE, ":14: a question has at most 4"},
        {WORDS "ask: q\nright: r\nchoice: c\nreply: {x}\n", ":9: {x} has 2 values"},
        {WORDS "then: step\n", ":6: this scene needs 'check:'"},
        {WORDS "ask: q\nright: r\n" CHOICE "then: progress a.json\n", ":10: a lesson may not run 'progress"},
        {WORDS "do: diagnose --out a.md\n", ":6: a lesson may not name a file"},
        {WORDS "assume: view(mpa)\n", "map"},
        {WORDS "recap: 1\nrecap: 2\nrecap: 3\nrecap: 4\n", ":9: a recap has at most 3"},
    };
    Explorer *explorer = open_explorer("%s", "");
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        REQUIRE_CONTAINS(refuse(explorer, FORMATTED("lesson '%s'", scratch_text("bad.lesson", cases[k][0]))),
                         cases[k][1]);
}

RUN_TESTS(CASE(a_question_comes_before_its_task), CASE(a_text_that_would_be_false_is_withheld),
          CASE(work_that_was_stopped_solves_nothing), CASE(a_lesson_ends_on_its_recap),
          CASE(the_first_mark_of_a_scene_stands), CASE(a_lesson_resumes_where_it_was_left),
          CASE(version_1_progress_opens_and_what_another_explorer_wrote_is_kept),
          CASE(progress_that_cannot_be_read_is_left_alone), CASE(a_mark_follows_its_scene_when_the_lesson_is_edited),
          CASE(a_class_makes_one_table), CASE(the_check_names_each_line_that_misbehaves),
          CASE(a_question_is_held_to_its_format))
