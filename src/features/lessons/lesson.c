// Reads lesson files.
#include "features/lessons/lesson.h"

#include "app/paths.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { LESSON_VERSION = 2, LARGEST_LESSON = 1 << 17 };
static const char VERSION_KEY[] = "rnnscope-lesson:";

typedef enum {
    IN_HEAD = 1 << 0,
    IN_SCENE = 1 << 1,
    REPEATS = 1 << 2,
    COMMANDS = 1 << 3,
    NEEDS_TASK = 1 << 4,
    NEEDS_ASK = 1 << 5,
    AFTER_SOLVING = 1 << 6,
} Rule;

static const struct {
    const char *name;
    unsigned rules;
} keys[] = {
    [PART_TITLE] = {"title", IN_HEAD},
    [PART_ABOUT] = {"about", IN_HEAD},
    [PART_OPEN] = {"open", IN_HEAD | IN_SCENE},
    [PART_SCENE] = {"scene", IN_SCENE},
    [PART_DO] = {"do", IN_HEAD | IN_SCENE | REPEATS | COMMANDS},
    [PART_ASSUME] = {"assume", IN_SCENE | REPEATS},
    [PART_TEXT] = {"text", IN_SCENE},
    [PART_TASK] = {"task", IN_SCENE},
    [PART_CHECK] = {"check", IN_SCENE | NEEDS_TASK},
    [PART_ANSWER] = {"answer", IN_SCENE | REPEATS | COMMANDS | NEEDS_TASK},
    [PART_WRONG] = {"wrong", IN_SCENE | REPEATS | COMMANDS | NEEDS_TASK},
    [PART_DONE] = {"done", IN_SCENE | AFTER_SOLVING},
    [PART_WHEN] = {"when", IN_HEAD | IN_SCENE | REPEATS | NEEDS_TASK},
    [PART_HINT] = {"hint", IN_HEAD | IN_SCENE | REPEATS | NEEDS_TASK},
    [PART_ASK] = {"ask", IN_SCENE},
    [PART_CHOICE] = {"choice", IN_SCENE | REPEATS | NEEDS_ASK},
    [PART_RIGHT] = {"right", IN_SCENE | NEEDS_ASK},
    [PART_REPLY] = {"reply", IN_SCENE | REPEATS | NEEDS_ASK},
    [PART_THEN] = {"then", IN_SCENE | REPEATS | COMMANDS | AFTER_SOLVING},
    [PART_EXPECT] = {"expect", IN_SCENE | REPEATS | AFTER_SOLVING},
    [PART_SHOWS] = {"shows", IN_SCENE | REPEATS | AFTER_SOLVING},
    [PART_RECAP] = {"recap", IN_HEAD | REPEATS},
};

const Part *lesson_part(const Lesson *lesson, size_t scene, PartKind kind, size_t index) {
    for (size_t k = 0; k < lesson->count; k++)
        if (lesson->parts[k].scene == scene && lesson->parts[k].kind == kind && index-- == 0)
            return &lesson->parts[k];
    return NULL;
}

const char *lesson_value(const Lesson *lesson, size_t scene, PartKind kind) {
    const Part *part = lesson_part(lesson, scene, kind, 0);
    return part ? part->value : "";
}

const Part *lesson_choice(const Lesson *lesson, size_t scene, size_t index) {
    for (size_t k = 0; k < lesson->count; k++) {
        const Part *part = &lesson->parts[k];
        if (part->scene == scene && (part->kind == PART_CHOICE || part->kind == PART_RIGHT) && index-- == 0)
            return part;
    }
    return NULL;
}

bool lesson_asks(const Lesson *lesson, size_t scene) {
    return lesson_part(lesson, scene, PART_CHECK, 0) || lesson_part(lesson, scene, PART_ASK, 0);
}

bool lesson_blame(const Lesson *lesson, const Part *part, Error *error) {
    error->status = STATUS_FAILED; // the file is at fault, not what was typed
    return FAIL_WITHIN(error, "%s:%zu", lesson->path, part->line);
}

static bool find_key(const char *name, PartKind *kind, Error *error) {
    Strings names = {0};
    for (size_t k = 0; k < COUNT_OF(keys); k++)
        strings_add(&names, "%s", keys[k].name);
    size_t found = strings_find(&names, name);
    if (found == NOT_FOUND)
        fail_unknown(error, "key", name, &names, "indent a line that goes on from the one before");
    else
        *kind = (PartKind)found;
    strings_free(&names);
    return found != NOT_FOUND;
}

static void add_part(Lesson *lesson, Part part, const char *value) {
    part.value = string_copy(value);
    APPEND(lesson->parts, lesson->count, part);
}

static bool add_commands(Lesson *lesson, Part part, const char *script, Error *error) {
    Strings commands = script_commands(script);
    bool ok = true;
    for (size_t k = 0; ok && k < commands.count; k++) {
        ok = lesson_may_run(commands.items[k], error);
        if (part.kind != PART_WRONG)
            add_part(lesson, part, commands.items[k]);
    }
    if (part.kind == PART_WRONG)
        add_part(lesson, part, script);
    strings_free(&commands);
    return ok;
}

static bool add_entry(Lesson *lesson, Part part, char *entry, Error *error) {
    char *colon = strchr(entry, ':');
    if (!colon)
        return FAIL(error, "write KEY: VALUE, or indent a line that goes on from the one before");
    *colon = '\0';
    const char *name = string_trim(entry), *value = string_trim(colon + 1);
    if (!find_key(name, &part.kind, error))
        return false;
    if (part.kind >= PART_ASK && lesson->version < 2)
        return FAIL(error, "'%s:' is new in version 2; begin the file with '%s 2'", name, VERSION_KEY);
    unsigned rules = keys[part.kind].rules;
    lesson->scenes += part.kind == PART_SCENE;
    part.scene = part.kind == PART_RECAP ? 0 : lesson->scenes;
    if (!(rules & (part.scene ? IN_SCENE : IN_HEAD)))
        return FAIL(error, "'%s:' goes %s", name, part.scene ? "before the first scene" : "after a 'scene:' line");
    if (!*value)
        return FAIL(error, "'%s:' needs something after it", name);
    const Part *earlier = rules & REPEATS ? NULL : lesson_part(lesson, part.scene, part.kind, 0);
    if (earlier)
        return FAIL(error, "'%s:' is already on line %zu; indent a line to go on from it", name, earlier->line);
    if (rules & COMMANDS)
        return add_commands(lesson, part, value, error);
    add_part(lesson, part, value);
    return true;
}

static bool read_version(Lesson *lesson, char *entry, Error *error) {
    if (!string_starts(entry, VERSION_KEY) || !parse_size(string_trim(entry + strlen(VERSION_KEY)), &lesson->version) ||
        !lesson->version)
        return FAIL(error, "a lesson begins with the line '%s %d'", VERSION_KEY, LESSON_VERSION);
    return lesson->version <= LESSON_VERSION ||
           FAIL(error, "this lesson has version %zu, and this rnnscope reads up to %d; upgrade rnnscope",
                lesson->version, LESSON_VERSION);
}

// The next line, joined with the indented ones after it, or NULL at the end. Blank lines and comments are left out.
static char *next_entry(const char **at, size_t *line, size_t *first_line) {
    Text entry = {0};
    for (; **at; ++*line) {
        size_t length = strcspn(*at, "\n"), indent = strspn(*at, " \t\r");
        if (indent < length && (*at)[indent] != '#') {
            if (entry.length && !indent)
                break;
            *first_line = entry.length ? *first_line : *line;
            char *piece = string_format("%.*s", (int)length, *at);
            text_add(&entry, "%s%s", entry.length ? " " : "", string_trim(piece));
            free(piece);
        }
        *at += length + ((*at)[length] == '\n');
    }
    return entry.length ? text_take(&entry) : NULL;
}

static bool read_entries(Lesson *lesson, const char *text, Error *error) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    text += string_starts(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    Part part = {.line = 1};
    size_t line = 1;
    bool ok = true, first = true;
    for (char *entry; ok && (entry = next_entry(&text, &line, &part.line)); first = false) {
        ok = first ? read_version(lesson, entry, error) : add_entry(lesson, part, entry, error);
        free(entry);
    }
    if (ok && (!lesson->scenes || !lesson_part(lesson, 0, PART_TITLE, 0)))
        ok = FAIL(error, "a lesson needs a 'title:' and at least one 'scene:'");
    return ok || lesson_blame(lesson, &part, error);
}

static bool check_neighbours(const Lesson *lesson, const Part *part, Error *error) {
    static const PartKind pairs[][2] = {{PART_WHEN, PART_HINT}, {PART_CHOICE, PART_REPLY}};
    const Part *end = lesson->parts + lesson->count;
    for (size_t k = 0; k < COUNT_OF(pairs); k++) {
        const char *first = keys[pairs[k][0]].name, *second = keys[pairs[k][1]].name;
        if (part->kind == pairs[k][0] && (part + 1 == end || part[1].kind != pairs[k][1]))
            return FAIL(error, "'%s:' needs '%s:' on the next line", first, second);
        if (part->kind == pairs[k][1] && part[-1].kind != pairs[k][0] &&
            !(part->kind == PART_REPLY && part[-1].kind == PART_RIGHT))
            return FAIL(error, "'%s:' needs '%s:' on the line before", second, first);
    }
    return true;
}

static bool check_company(const Lesson *lesson, const Part *part, Error *error) {
    static const PartKind needs[][2] = {
        {PART_SCENE, PART_TEXT}, {PART_CHECK, PART_ANSWER}, {PART_ASK, PART_CHOICE}, {PART_ASK, PART_RIGHT}};
    if (part == lesson_choice(lesson, part->scene, MOST_CHOICES))
        return FAIL(error, "a question has at most %d choices", MOST_CHOICES);
    if (part == lesson_part(lesson, 0, PART_RECAP, RECAP_LINES))
        return FAIL(error, "a recap has at most %d lines", RECAP_LINES);
    unsigned rules = keys[part->kind].rules;
    PartKind needed = rules & NEEDS_TASK && part->scene ? PART_TASK : rules & NEEDS_ASK ? PART_ASK : part->kind;
    if (rules & AFTER_SOLVING && !lesson_asks(lesson, part->scene))
        needed = PART_CHECK;
    for (size_t k = 0; k < COUNT_OF(needs); k++)
        if (needs[k][0] == part->kind && !lesson_part(lesson, part->scene, needs[k][1], 0))
            needed = needs[k][1];
    if (part->kind == PART_SCENE && !lesson_part(lesson, 0, PART_OPEN, 0) && needed == PART_SCENE)
        needed = PART_OPEN;
    return lesson_part(lesson, part->scene, needed, 0) ||
           FAIL(error, "this scene needs '%s:' as well", keys[needed].name);
}

bool lesson_read(Lesson *lesson, const char *path, Error *error) {
    *lesson = (Lesson){string_copy(path), string_copy(path_name(path))};
    lesson->name[strlen(lesson->name) - strlen(path_extension(path))] = '\0';
    char *text = file_read_text(path, LARGEST_LESSON, error);
    bool ok = text && read_entries(lesson, text, error);
    for (size_t k = 0; ok && k < lesson->count; k++)
        ok = (check_neighbours(lesson, &lesson->parts[k], error) && check_company(lesson, &lesson->parts[k], error)) ||
             lesson_blame(lesson, &lesson->parts[k], error);
    free(text);
    if (!ok)
        lesson_free(lesson);
    return ok;
}

void lesson_free(Lesson *lesson) {
    for (size_t k = 0; k < lesson->count; k++)
        free(lesson->parts[k].value);
    free(lesson->parts);
    free(lesson->path);
    free(lesson->name);
    *lesson = (Lesson){0};
}

Strings lesson_paths(void) {
    Strings names = {0}, paths = {0};
    char *folder = data_path("lessons");
    folder_names(folder, ".lesson", &names);
    for (size_t k = 0; k < names.count; k++)
        strings_add(&paths, "%s/%s.lesson", folder, names.items[k]);
    free(folder);
    strings_free(&names);
    return paths;
}
