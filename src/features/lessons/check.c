// For authors: plays every choice, wrong attempt and answer of a lesson, as a learner would.
#include "features/lessons/lessons.h"
#include "rnnscope/base/memory.h"

#include <string.h>

typedef struct {
    Explorer *explorer;
    LessonState *state;
    LessonCheck *check;
    size_t scene;
    bool *hinted; // for each part
} Player;

static const Part *part_of(const Player *player, PartKind kind, size_t index) {
    return lesson_part(&player->state->lesson, player->scene, kind, index);
}

static void add_once(Strings *list, const Player *player, const Part *part, const char *what) {
    strings_add_once(list, "%s:%zu: %s", player->state->lesson.path, part->line, what);
}

// `part` is what the learner is reading now.
static void check_fit(const Player *player, const Part *part) {
    if (!lesson_fits(player->explorer))
        add_once(&player->check->notes, player, part, "this is cut short at 80×24");
}

static bool run(const Player *player, const char *script, const Part *part) {
    Error error;
    bool ok = workspace_run_to_end(&player->explorer->workspace, script, &error);
    // The lesson's own errors name their line already.
    if (!ok && string_starts(error.message, player->state->lesson.path))
        strings_add(&player->check->problems, "%s", error.message);
    else if (!ok)
        add_once(&player->check->problems, player, part, error.message);
    return ok;
}

static bool play_question(const Player *player) {
    const Lesson *lesson = &player->state->lesson;
    const Part *choice;
    size_t right = NOT_FOUND;
    for (size_t k = 0; (choice = lesson_choice(lesson, player->scene, k)); k++) {
        if (choice->kind == PART_RIGHT)
            right = k;
        else if (run(player, phrase("guess %c", choice_letter(k)).text, choice))
            check_fit(player, choice + 1);
        player->check->choices++;
    }
    if (right == NOT_FOUND)
        return true;
    bool ok = run(player, phrase("guess %c", choice_letter(right)).text, part_of(player, PART_RIGHT, 0));
    check_fit(player, part_of(player, PART_RIGHT, 0));
    return ok;
}

static void play_wrong_attempts(const Player *player) {
    const LessonState *state = player->state;
    const Part *wrong, *when;
    for (size_t k = 0; (wrong = part_of(player, PART_WRONG, k)); k++) {
        player->check->wrong++;
        if ((k && !run(player, "scene reset", wrong)) || !run(player, wrong->value, wrong))
            continue;
        if (state->done)
            add_once(&player->check->problems, player, wrong, "this wrong attempt passes the check");
        if (state->mistake) {
            player->hinted[state->mistake - state->lesson.parts] = true;
            check_fit(player, state->mistake + 1);
        }
    }
    for (size_t k = 0; (when = part_of(player, PART_WHEN, k)); k++)
        if (!player->hinted[when - state->lesson.parts])
            add_once(&player->check->notes, player, when, "no 'wrong:' leads to this hint, so it was not tried");
}

static bool play_task(const Player *player) {
    const Part *answer = part_of(player, PART_ANSWER, 0), *check = part_of(player, PART_CHECK, 0);
    if (player->state->done) {
        add_once(&player->check->problems, player, check, "the check holds before anything is done");
        return false;
    }
    if (player->state->mistake)
        add_once(&player->check->notes, player, player->state->mistake, "this hint shows before anything is done");
    play_wrong_attempts(player);
    player->check->answers++;
    if (!run(player, "answer", answer))
        return false;
    if (!player->state->done)
        add_once(&player->check->problems, player, answer, "the answer does not pass the check");
    check_fit(player, part_of(player, PART_DONE, 0) ? part_of(player, PART_DONE, 0) : answer);
    return player->state->done;
}

// The screen at 80×24 down to the lesson's own text, on one line with single spaces.
static char *view_words(Explorer *explorer) {
    Text screen = {0}, words = {0};
    explorer_picture(explorer, 80, 24, false, &screen);
    const char *strip = strstr(screen.bytes, "\n━");
    for (const char *at = screen.bytes; *at && at != strip; at++)
        if (!strchr(" \n", *at) || (at[1] && !strchr(" \n", at[1])))
            text_add_bytes(&words, *at == '\n' ? " " : at, 1);
    text_free(&screen);
    return text_take(&words);
}

static void check_shown(const Player *player) {
    char *words = view_words(player->explorer);
    const Part *shows;
    for (size_t k = 0; (shows = part_of(player, PART_SHOWS, k)); k++)
        if (!strstr(words, shows->value))
            add_once(&player->check->problems, player, shows, "the view does not say this at 80×24 after the answer");
    free(words);
}

static void play_scene(const Player *player) {
    const Part *scene = part_of(player, PART_SCENE, 0), *expect;
    if (!run(player, phrase("scene %zu", player->scene).text, scene))
        return;
    check_fit(player, part_of(player, PART_TEXT, 0));
    if (!play_question(player) || (part_of(player, PART_CHECK, 0) && !play_task(player)))
        return;
    check_shown(player);
    const Workspace *workspace = &player->explorer->workspace;
    for (size_t k = 0; (expect = part_of(player, PART_EXPECT, k)); k++) {
        Scope scope = workspace_scope(workspace, workspace->state.cursor);
        Error error;
        bool holds = false, understood = expression_test(expect->value, &scope, &holds, &error);
        if (!holds)
            add_once(&player->check->problems, player, expect,
                     understood ? "this does not hold after the answer" : error.message);
    }
}

bool lesson_check(Explorer *explorer, const char *path, LessonCheck *check, Error *error) {
    LessonState *state = lesson_of(&explorer->workspace);
    *check = (LessonCheck){0};
    lesson_state_close(state);
    // A first scene that opens and then breaks is reported with the others.
    if (!lesson_state_open(state, &explorer->workspace, path, error) && !state->session)
        return false;
    // Its first scene may have begun a job, which would be in the way of the next command.
    workspace_run_to_end(&explorer->workspace, "", &(Error){0});
    Player player = {explorer, state, check, 1, NEW(bool, state->lesson.count)};
    for (check->scenes = state->lesson.scenes; player.scene <= check->scenes; player.scene++)
        play_scene(&player);
    free(player.hinted);
    return true;
}

void lesson_check_free(LessonCheck *check) {
    strings_free(&check->problems);
    strings_free(&check->notes);
}
