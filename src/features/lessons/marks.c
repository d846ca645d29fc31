// One table from the progress files of a class.
#include "features/lessons/lessons.h"
#include "rnnscope/base/memory.h"

enum { MOST_MISTAKES = 5, SIGNS_WIDTH = 50 };

typedef struct {
    const Strings *paths;
    LearnerProgress *learners; // [paths->count]
    LearnerProgress scenes;    // all that any of them has begun
} Class;

typedef struct {
    size_t marks[MARKS], guesses, right_guesses;
} Tally;

// A wrong first guess.
typedef struct {
    const LessonRecord *lesson;
    const SceneRecord *scene;
    size_t learners;
} Mistake;

static const char *learner_name(const Class *class, size_t k) {
    return class->learners[k].learner ? class->learners[k].learner : class->paths->items[k];
}

// A scene that the learner never came to is open.
static const SceneRecord *scene_of(const LearnerProgress *learner, const LessonRecord *lesson, size_t index) {
    const SceneRecord *open = &lesson->scenes[index],
                      *own = scene_titled(find_lesson_record(learner, lesson->name, lesson->title), open->title,
                                          open->number);
    return own ? own : open;
}

static Tally tally_of(const LearnerProgress *learner, const LearnerProgress *scenes) {
    Tally tally = {0};
    for (size_t k = 0; k < scenes->count; k++) {
        for (size_t s = 0; s < scenes->lessons[k].count; s++) {
            const SceneRecord *scene = scene_of(learner, &scenes->lessons[k], s);
            tally.marks[scene->mark]++;
            tally.guesses += scene->guess != NULL;
            tally.right_guesses += scene->guess && scene->guessed_right;
        }
    }
    return tally;
}

// "01" for 01-gates, so that it is no wider than its signs.
static Phrase short_name(const LessonRecord *lesson) {
    int digits = (int)(skip_digits(lesson->name) - lesson->name);
    return digits ? phrase("%.*s", digits, lesson->name) : shown(lesson->name);
}

static int column_width(const LessonRecord *lesson) {
    return (int)MAX(lesson->count, string_width(short_name(lesson).text));
}

// A sign for each scene of the lessons from `first` on that fit a line. Returns the next.
static size_t report_signs(const Class *class, size_t first, Report *report) {
    const LessonRecord *lessons = class->scenes.lessons;
    Text row = {0};
    size_t end = first;
    for (int width = 0; end < class->scenes.count && (!width || width + column_width(&lessons[end]) <= SIGNS_WIDTH);
         end++) {
        text_add(&row, "\t%s", short_name(&lessons[end]).text);
        width += column_width(&lessons[end]) + 2;
    }
    report_row(report, "lesson%s", text_string(&row));
    for (size_t index = 0; index < class->paths->count; index++) {
        text_free(&row);
        for (size_t k = first; k < end; k++) {
            text_add(&row, "\t");
            for (size_t s = 0; s < lessons[k].count; s++)
                text_add(&row, "%s", mark_signs[scene_of(&class->learners[index], &lessons[k], s)->mark]);
        }
        report_row(report, "%s%s", shown(learner_name(class, index)).text, text_string(&row));
    }
    text_free(&row);
    report_end_table(report);
    return end;
}

static void report_learner(const Class *class, size_t index, cJSON *json, Report *report) {
    const LearnerProgress *learner = &class->learners[index];
    Tally tally = tally_of(learner, &class->scenes);
    cJSON_AddStringToObject(json, "learner", learner_name(class, index));
    cJSON_AddStringToObject(json, "file", class->paths->items[index]);
    for (Mark mark = 0; mark < MARKS; mark++)
        cJSON_AddNumberToObject(json, mark_names[mark], (double)tally.marks[mark]);
    cJSON_AddNumberToObject(json, "guesses", (double)tally.guesses);
    cJSON_AddNumberToObject(json, "right_guesses", (double)tally.right_guesses);
    cJSON *scenes = cJSON_AddArrayToObject(json, "scenes");
    for (size_t k = 0; k < class->scenes.count; k++) {
        const LessonRecord *lesson = &class->scenes.lessons[k];
        for (size_t s = 0; s < lesson->count; s++) {
            Mark mark = scene_of(learner, lesson, s)->mark;
            cJSON *item = json_append_object(scenes);
            cJSON_AddStringToObject(item, "lesson", lesson->name);
            cJSON_AddNumberToObject(item, "scene", (double)lesson->scenes[s].number);
            cJSON_AddStringToObject(item, "title", lesson->scenes[s].title);
            cJSON_AddStringToObject(item, "state", mark_names[mark]);
        }
    }
    report_row(report, "%s\t%zu\t%zu\t%zu\t%zu of %zu", shown(learner_name(class, index)).text,
               tally.marks[MARK_SOLVED], tally.marks[MARK_SHOWN], tally.marks[MARK_OPEN], tally.right_guesses,
               tally.guesses);
}

static Mistake commonest_mistake(const Class *class, const LessonRecord *lesson, size_t index) {
    Mistake most = {lesson};
    for (size_t k = 0; k < class->paths->count; k++) {
        Mistake mistake = {lesson, scene_of(&class->learners[k], lesson, index)};
        for (size_t other = k; !mistake.scene->guessed_right && other < class->paths->count; other++)
            mistake.learners +=
                string_equal(mistake.scene->guess, scene_of(&class->learners[other], lesson, index)->guess);
        most = mistake.learners > most.learners ? mistake : most;
    }
    return most;
}

// What to go over again: the wrong first guesses that learners share, the commonest first.
static void report_mistakes(const Class *class, Report *report) {
    Mistake *mistakes = NULL;
    size_t count = 0, listed = 0;
    for (size_t k = 0; k < class->scenes.count; k++)
        for (size_t s = 0; s < class->scenes.lessons[k].count; s++)
            APPEND(mistakes, count, commonest_mistake(class, &class->scenes.lessons[k], s));
    cJSON *list = cJSON_AddArrayToObject(report->json, "wrong_guesses");
    for (size_t learners = class->paths->count; learners > 1; learners--) {
        for (size_t k = 0; k < count; k++) {
            const Mistake *mistake = &mistakes[k];
            if (mistake->learners != learners)
                continue;
            cJSON *item = json_append_object(list);
            cJSON_AddStringToObject(item, "lesson", mistake->lesson->name);
            cJSON_AddStringToObject(item, "title", mistake->scene->title);
            cJSON_AddStringToObject(item, "guess", mistake->scene->guess);
            cJSON_AddNumberToObject(item, "learners", (double)learners);
            if (!listed)
                report_row(report, "learners\tlesson\tscene\twrong first guess");
            if (listed++ < MOST_MISTAKES)
                report_row(report, "%zu\t%s\t%s\t%s", learners, shown(mistake->lesson->name).text,
                           shown(mistake->scene->title).text, shown(mistake->scene->guess).text);
        }
    }
    free(mistakes);
}

static bool write_csv(const Class *class, const char *path, Error *error) {
    Text csv = {0};
    text_add(&csv, "learner,file,solved,shown,open,guesses,right_guesses");
    for (size_t k = 0; k < class->scenes.count; k++) {
        const LessonRecord *lesson = &class->scenes.lessons[k];
        for (size_t s = 0; s < lesson->count; s++) {
            char *name = string_format("%s %zu: %s", lesson->name, lesson->scenes[s].number, lesson->scenes[s].title);
            text_add(&csv, ",");
            text_add_csv(&csv, name);
            free(name);
        }
    }
    for (size_t index = 0; index < class->paths->count; index++) {
        Tally tally = tally_of(&class->learners[index], &class->scenes);
        text_add(&csv, "\n");
        text_add_csv(&csv, learner_name(class, index));
        text_add(&csv, ",");
        text_add_csv(&csv, class->paths->items[index]);
        text_add(&csv, ",%zu,%zu,%zu,%zu,%zu", tally.marks[MARK_SOLVED], tally.marks[MARK_SHOWN],
                 tally.marks[MARK_OPEN], tally.guesses, tally.right_guesses);
        for (size_t k = 0; k < class->scenes.count; k++)
            for (size_t s = 0; s < class->scenes.lessons[k].count; s++)
                text_add(&csv, ",%s",
                         mark_names[scene_of(&class->learners[index], &class->scenes.lessons[k], s)->mark]);
    }
    text_add(&csv, "\n");
    bool ok = file_write(path, csv.bytes, csv.length, error);
    text_free(&csv);
    return ok;
}

static void report_class(Class *class, Report *report) {
    cJSON *learners = cJSON_AddArrayToObject(report->json, "learners");
    report_row(report, "learner\tsolved\tshown\topen\tfirst guess right");
    for (size_t k = 0; k < class->paths->count; k++)
        report_learner(class, k, json_append_object(learners), report);
    report_end_table(report);
    for (size_t k = 0; k < class->scenes.count;)
        k = report_signs(class, k, report);
    report_row(report, "A sign for each scene: %s solved, %s its answer was shown, %s open.", mark_signs[MARK_SOLVED],
               mark_signs[MARK_SHOWN], mark_signs[MARK_OPEN]);
    report_end_table(report);
    report_mistakes(class, report);
    report_end_table(report);
}

bool report_marks(const Strings *paths, const char *out, Report *report, Error *error) {
    if (!paths->count)
        return FAIL_USAGE(error, "marks needs the learners' progress files, as in: marks ada.json bob.json");
    Class class = {paths, NEW(LearnerProgress, paths->count)};
    bool ok = true;
    for (size_t k = 0; ok && k < paths->count; k++) {
        ok = learner_read(&class.learners[k], paths->items[k], error);
        learner_add_scenes(&class.scenes, &class.learners[k]);
    }
    if (ok)
        report_class(&class, report);
    ok = ok && (!out || write_csv(&class, out, error));
    for (size_t k = 0; k < paths->count; k++)
        learner_free(&class.learners[k]);
    free(class.learners);
    learner_free(&class.scenes);
    return ok;
}
