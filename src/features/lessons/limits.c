// A lesson is data from someone else. These are the commands that it may run, and the files that it may open.
#include "features/lessons/lesson.h"
#include "rnnscope/base/memory.h"

#include <string.h>

// None of these writes a file, opens one, or runs other commands, but for the uses that are refused below.
static const char ALLOWED[] = "view|input|text|layer|step|back|goto|unit|mark|pick|match|signal|zoom|"
                              "break|delete|continue|print|poke|undo|redo|set|find|errors|"
                              "metric|condition|witness|threshold|preset|suite|member|"
                              "fuzz|generate|attack|compare|pair|patch|shrink|"
                              "rank|place|method|budget|mutants|mutant|mutant-row|kill|block|invert|"
                              "flip|value|token|paint|brush|filter|sort|mistakes|against|row|column|matrix|"
                              "diagnose|memory|gradients|explain|trigger|target|stamp|"
                              "attention|attend|decode|seek|force";

static bool may_set(const char *operand, Error *error) {
    const Setting *row = setting_find(phrase("%.*s", (int)strcspn(operand, "="), operand).text, error);
    return row && (!row->personal || FAIL(error, "%s is the learner's own setting; take this line out", row->name));
}

static bool names_no_file(const Command *command, const Call *call, Error *error) {
    Arguments options = {0};
    bool ok = parse_prompt_options(command, call, &options, error);
    for (size_t k = 0; ok && k < options.names.count; k++) {
        const Option *option = option_find(prompt_options, options.names.items[k]);
        option = option ? option : option_find(command->options, options.names.items[k]);
        if (option->type == OPTION_FILE || option->type == OPTION_SOURCE)
            ok = FAIL(error, "a lesson may not name a file with --%s; take it out", option->name);
    }
    arguments_free(&options);
    return ok;
}

static bool may_call(const Command *command, const Call *call, Error *error) {
    const char *first = call->words.count ? call->words.items[0] : NULL;
    if (choice_index(ALLOWED, command->name) == NOT_FOUND ||
        (string_equal(command->name, "suite") && string_equal(first, "save")))
        return FAIL(error, "a lesson may not run '%s%s%s'; rnnscope(5) lists the commands that it may", command->name,
                    first ? " " : "", first ? first : "");
    if (string_equal(command->name, "set") && first)
        return may_set(first, error);
    size_t index;
    if (string_equal(command->name, "compare"))
        return call->words.count != 1 || parse_size(first, &index) ||
               FAIL(error, "a lesson may not open a file with compare; give inputs by number");
    return !(command->run || command->options) || names_no_file(command, call, error);
}

bool lesson_may_run(const char *line, Error *error) {
    size_t length = strcspn(line, " \t");
    Phrase name = phrase("%.*s", (int)length, line);
    const Command *command = command_find(name.text);
    if (!command)
        return fail_among(error, "command", name.text, strings_split(ALLOWED, '|'),
                          "rnnscope(5) lists those of lessons");
    Call call = {line + length, split_words(line + length)};
    bool ok = may_call(command, &call, error);
    strings_free(&call.words);
    return ok;
}

// Links are followed, so that none leads out of the folder. A missing file is left for its reader to report.
static bool check_beside(const Lesson *lesson, const char *path, Error *error) {
    char *here = path_beside(lesson->path, "."), *folder = realpath(here, NULL),
         *file = path ? realpath(path, NULL) : NULL;
    bool inside = !file || (folder && string_starts(file, folder) && (!folder[1] || file[strlen(folder)] == '/'));
    free(here);
    free(folder);
    free(file);
    return inside || FAIL(error, "%s is outside the lesson's folder; copy it there", path);
}

static bool check_setup_beside(const Lesson *lesson, const Setup *setup, Error *error) {
    bool ok = check_beside(lesson, setup->model, error) && check_beside(lesson, setup->data, error);
    for (const Option *option = setup_options; ok && option->name; option++)
        if (option->type == OPTION_FILE || option->type == OPTION_SOURCE)
            ok = check_beside(lesson, argument(&setup->options, option->name), error);
    return ok;
}

Session *lesson_open_session(const Lesson *lesson, const char *operands, Session *open, Error *error) {
    Strings words = split_words(operands);
    Arguments arguments = {0};
    bool ok = true, sample = false;
    for (size_t k = 0; ok && k < words.count; k++) {
        char *path = path_beside(lesson->path, words.items[k]);
        sample = words.count == 1 && !strpbrk(words.items[k], "./") && !file_exists(path);
        if (sample)
            arguments_set(&arguments, "sample", words.items[k]);
        else
            strings_add(&arguments.operands, "%s", path);
        ok = check_beside(lesson, path, error);
        free(path);
    }
    Setup setup = {0};
    ok = ok && setup_resolve(&setup, &arguments, false, error) && (sample || check_setup_beside(lesson, &setup, error));
    bool shared = ok && sample && open && string_equal(setup.file, open->setup.file) &&
                  string_equal(setup.data, open->setup.data) && arguments_equal(&setup.options, &open->setup.options);
    if (!ok || shared)
        setup_free(&setup);
    arguments_free(&arguments);
    strings_free(&words);
    return shared ? session_retain(open) : ok ? session_open(&setup, error) : NULL;
}
