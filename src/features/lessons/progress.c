#include "features/lessons/progress.h"

#include "rnnscope/base/memory.h"

#include <string.h>

enum { PROGRESS_VERSION = 1 };
static const char VERSION_KEY[] = "rnnscope-progress";

const char *const mark_names[MARKS] = {"open", "shown", "solved"}, *const mark_signs[MARKS] = {"○", "!", "✓"};

static void free_record(LessonRecord *record) {
    for (size_t k = 0; k < record->count; k++) {
        free(record->scenes[k].title);
        free(record->scenes[k].guess);
    }
    free(record->scenes);
    free(record->name);
    free(record->title);
}

void learner_free(LearnerProgress *progress) {
    for (size_t k = 0; k < progress->count; k++)
        free_record(&progress->lessons[k]);
    free(progress->lessons);
    free(progress->learner);
    *progress = (LearnerProgress){0};
}

LessonRecord *find_lesson_record(const LearnerProgress *progress, const char *name, const char *title) {
    for (size_t k = 0; k < progress->count; k++)
        if (string_equal(progress->lessons[k].name, name) && string_equal(progress->lessons[k].title, title))
            return &progress->lessons[k];
    return NULL;
}

LessonRecord *record_of_lesson(const LearnerProgress *progress, const Lesson *lesson) {
    return find_lesson_record(progress, lesson->name, lesson_value(lesson, 0, PART_TITLE));
}

SceneRecord *scene_numbered(const LessonRecord *record, size_t number) {
    for (size_t k = 0; record && k < record->count; k++)
        if (record->scenes[k].number == number)
            return &record->scenes[k];
    return NULL;
}

SceneRecord *scene_titled(const LessonRecord *record, const char *title, size_t number) {
    SceneRecord *found = NULL;
    size_t count = 0;
    for (size_t k = 0; record && k < record->count; k++) {
        if (!string_equal(record->scenes[k].title, title))
            continue;
        found = &record->scenes[k];
        if (found->number == number)
            return found;
        count++;
    }
    return count == 1 ? found : NULL;
}

size_t count_marks(const LessonRecord *record, Mark mark) {
    size_t count = 0;
    for (size_t k = 0; k < record->count; k++)
        count += record->scenes[k].mark == mark;
    return count;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const LessonRecord *)a)->name, ((const LessonRecord *)b)->name);
}

static LessonRecord *find_or_add(LearnerProgress *progress, const char *name, const char *title) {
    LessonRecord *record = find_lesson_record(progress, name, title);
    if (record)
        return record;
    APPEND(progress->lessons, progress->count, (LessonRecord){string_copy(name), string_copy(title), 1});
    qsort(progress->lessons, progress->count, sizeof *progress->lessons, by_name);
    return find_lesson_record(progress, name, title);
}

LessonRecord *learner_begin(LearnerProgress *progress, const Lesson *lesson) {
    LessonRecord *record = find_or_add(progress, lesson->name, lesson_value(lesson, 0, PART_TITLE));
    LessonRecord fresh = {string_copy(record->name), string_copy(record->title), record->at};
    for (size_t number = 1; number <= lesson->scenes; number++) {
        if (!lesson_asks(lesson, number))
            continue;
        const char *title = lesson_value(lesson, number, PART_SCENE);
        const SceneRecord *old = scene_titled(record, title, number);
        SceneRecord scene = {number, string_copy(title)};
        if (old)
            scene = (SceneRecord){number, scene.title, old->mark, string_copy(old->guess), old->guessed_right};
        APPEND(fresh.scenes, fresh.count, scene);
    }
    free_record(record);
    *record = fresh;
    return record;
}

void learner_add_scenes(LearnerProgress *all, const LearnerProgress *more) {
    for (size_t k = 0; k < more->count; k++) {
        const LessonRecord *from = &more->lessons[k];
        LessonRecord *record = find_or_add(all, from->name, from->title);
        bool is_new = !record->count;
        for (size_t s = 0; s < from->count; s++) {
            const SceneRecord *scene = &from->scenes[s];
            if (is_new || !scene_titled(record, scene->title, scene->number))
                APPEND(record->scenes, record->count, (SceneRecord){scene->number, string_copy(scene->title)});
        }
    }
}

static bool read_scene(LessonRecord *record, const cJSON *json, Error *error) {
    const char *title = json_string(json, "title", NULL);
    SceneRecord scene = {.guessed_right = json_bool(json, "guessed_right", false)};
    while (scene.mark < MARKS && !string_equal(mark_names[scene.mark], json_string(json, "state", NULL)))
        scene.mark++;
    if (!title || !json_size(json_get(json, "scene"), &scene.number) || scene.mark == MARKS)
        return FAIL(error, "a scene of %s needs \"scene\", \"title\", and a \"state\" of solved, shown or open",
                    record->name);
    scene.title = string_copy(title);
    scene.guess = string_copy(json_string(json, "guess", NULL));
    APPEND(record->scenes, record->count, scene);
    return true;
}

static bool read_lesson(LearnerProgress *progress, const cJSON *json, Error *error) {
    const char *name = json_string(json, "name", NULL), *title = json_string(json, "title", NULL);
    const cJSON *scenes = json_get(json, "scenes"), *scene;
    size_t at;
    if (!name || !title || !cJSON_IsArray(scenes) || !json_size(json_get(json, "at"), &at))
        return FAIL(error, "each lesson needs \"name\", \"title\", \"at\" and \"scenes\"");
    LessonRecord *record = find_or_add(progress, name, title);
    record->at = at;
    cJSON_ArrayForEach(scene, scenes) {
        if (!read_scene(record, scene, error))
            return false;
    }
    return true;
}

static bool read_learner(LearnerProgress *progress, const cJSON *json, Error *error) {
    const cJSON *lessons = json_get(json, "lessons"), *lesson;
    if (!json_get(json, VERSION_KEY))
        return FAIL(error, "is not a progress file; a learner writes one with: progress FILE NAME");
    if (!json_check_version(json, VERSION_KEY, PROGRESS_VERSION, error))
        return false;
    if (!cJSON_IsArray(lessons))
        return FAIL(error, "has no list of \"lessons\"");
    progress->learner = string_copy(json_string(json, "learner", NULL));
    cJSON_ArrayForEach(lesson, lessons) {
        if (!read_lesson(progress, lesson, error))
            return false;
    }
    return true;
}

bool learner_read(LearnerProgress *progress, const char *path, Error *error) {
    *progress = (LearnerProgress){0};
    cJSON *json = json_read(path, error);
    bool ok = json && (read_learner(progress, json, error) || FAIL_WITHIN(error, "%s", path));
    cJSON_Delete(json);
    if (!ok)
        learner_free(progress);
    return ok;
}

static void write_lesson(const LessonRecord *record, cJSON *json) {
    cJSON_AddStringToObject(json, "name", record->name);
    cJSON_AddStringToObject(json, "title", record->title);
    cJSON_AddNumberToObject(json, "at", (double)record->at);
    cJSON *scenes = cJSON_AddArrayToObject(json, "scenes");
    for (size_t k = 0; k < record->count; k++) {
        const SceneRecord *scene = &record->scenes[k];
        cJSON *item = json_append_object(scenes);
        cJSON_AddNumberToObject(item, "scene", (double)scene->number);
        cJSON_AddStringToObject(item, "title", scene->title);
        cJSON_AddStringToObject(item, "state", mark_names[scene->mark]);
        if (scene->guess) {
            cJSON_AddStringToObject(item, "guess", scene->guess);
            cJSON_AddBoolToObject(item, "guessed_right", scene->guessed_right);
        }
    }
}

bool learner_write(const LearnerProgress *progress, const char *path, Error *error) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, VERSION_KEY, PROGRESS_VERSION);
    if (progress->learner)
        cJSON_AddStringToObject(json, "learner", progress->learner);
    cJSON *lessons = cJSON_AddArrayToObject(json, "lessons");
    for (size_t k = 0; k < progress->count; k++)
        write_lesson(&progress->lessons[k], json_append_object(lessons));
    bool ok = json_write(path, json, error);
    cJSON_Delete(json);
    return ok;
}
