#include "tests/support/program.h"

#include "app/command.h"
#include "rnnscope/formats/array_file.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

extern char **environ;

const char *read_text(const char *path) {
    Error error;
    char *text = file_read_text(path, 64 << 20, &error);
    return text ? kept(text) : "";
}

static Outcome run_line(const char *line) {
    const char *program = getenv("RNNSCOPE_PROGRAM"), *out = scratch_path("stdout"), *err = scratch_path("stderr");
    Strings words = split_words(line);
    char **arguments = NEW(char *, words.count + 2);
    arguments[0] = (char *)(program ? program : "build/rnnscope");
    for (size_t k = 0; k < words.count; k++)
        arguments[k + 1] = words.items[k];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, 1, out, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&actions, 2, err, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child = 0;
    int status = 0;
    bool ran = posix_spawn(&child, arguments[0], &actions, NULL, arguments, environ) == 0 &&
               waitpid(child, &status, 0) == child;
    posix_spawn_file_actions_destroy(&actions);
    free(arguments);
    strings_free(&words);
    REQUIRE(ran);
    return (Outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_text(out), read_text(err)};
}

Outcome run_program(const char *format, ...) {
    Text line = {0};
    TEXT_ADD_FORMAT(&line, format);
    return run_line(kept(text_take(&line)));
}

const cJSON *run_json(const char *format, ...) {
    static cJSON *result;
    Text line = {0};
    TEXT_ADD_FORMAT(&line, format);
    text_add(&line, " --json");
    const char *command = kept(text_take(&line));
    Outcome outcome = run_line(command);
    if (outcome.status != 0)
        test_fail(__FILE__, __LINE__, "%s: status %d: %s", command, outcome.status, outcome.err);
    Error error;
    cJSON_Delete(result);
    REQUIRE_OK(result = json_parse(outcome.out, strlen(outcome.out), &error), error);
    return result;
}

void require_refusal(Outcome outcome, int status, const char *part, const char *file, int line) {
    const char *end = strchr(outcome.err, '\n');
    if (outcome.status != status || !end || end[1] || !strstr(outcome.err, part))
        test_fail(file, line, "wanted status %d and one line with \"%s\"; got %d and: %s", status, part, outcome.status,
                  outcome.err);
}

const float *read_floats(const char *path, const char *name, size_t *count) {
    Array array;
    Error error;
    REQUIRE_OK(array_open(path, name, &array, &error), error);
    *count = array_size(&array);
    void *values = NEW(float, *count);
    array_read(&array, 0, *count, values);
    array_free(&array);
    kept(values);
    return values;
}
