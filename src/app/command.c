#include "app/feature.h"

#include "app/session/not_finite.h"
#include "rnnscope/base/mapping.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/sides.h"

#include <string.h>
#include <sys/stat.h>

enum { MOST_THREADS = 256 };

const Command *command_at(size_t index) {
    for (size_t k = 0; all_features[k]; k++)
        for (size_t part = 0; part < MOST_PARTS; part++)
            for (const Command *command = all_features[k]->commands[part]; command && command->name; command++)
                if (index-- == 0)
                    return command;
    return NULL;
}

const Command *command_find(const char *name) {
    const Command *command;
    for (size_t k = 0; (command = command_at(k)) && !string_equal(command->name, name); k++)
        continue;
    return command;
}

const char *command_files(const Command *command) {
    if (command->flags & NO_MODEL)
        return command->operands;
    if (command->flags & DATA_ALONE)
        return "[MODEL] DATA";
    return command->flags & NEEDS_DATA    ? "MODEL DATA"
           : command->flags & NEEDS_MODEL ? "MODEL [DATA]"
                                          : "[MODEL [DATA]]";
}

Strings command_names(bool at_prompt) {
    Strings names = {0};
    const Command *command;
    for (size_t k = 0; (command = command_at(k)); k++)
        if (at_prompt || command->run)
            strings_add(&names, "%s", command->name);
    return names;
}

static bool same_file(const char *a, const char *b) {
    struct stat first, second;
    return a && stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool check_not_an_input(const Setup *setup, const char *path, Error *error) {
    bool read = same_file(setup->model, path) || same_file(setup->data, path);
    for (const Option *option = setup_options; option->name; option++)
        if (option->type == OPTION_FILE || option->type == OPTION_SOURCE)
            read = read || same_file(argument(&setup->options, option->name), path);
    return !read || FAIL_USAGE(error, "%s: is one of the files being read; write to another name", path);
}

bool check_out(const Command *command, const Setup *setup, const char *path, Error *error) {
    if (!command->outputs)
        return FAIL_USAGE(error, "%s writes no file; for its result as data, use --json", command->name);
    Strings extensions = strings_split(command->outputs, '|');
    bool known = false;
    for (size_t k = 0; k < extensions.count; k++)
        known = known || path_has_extension(path, extensions.items[k]);
    strings_free(&extensions);
    if (!known)
        return FAIL_USAGE(error, "%s: %s writes %s; end the name that way", path, command->name, command->outputs);
    for (const Option *option = command->options; setup && option && option->name; option++)
        if (option->type == OPTION_FILE && same_file(argument(&setup->options, option->name), path))
            return FAIL_USAGE(error, "%s: is also --%s; write to another name", path, option->name);
    return (!setup || check_not_an_input(setup, path, error)) && file_check_writable(path, error);
}

bool command_run(const Command *command, Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    const char *layer = command->flags & OWN_LAYER ? NULL : argument(request->options, "layer");
    size_t threads = argument_size(request->options, "threads", processor_count());
    request->workers.threads = MIN(threads, MOST_THREADS);
    request->seed = argument_size(request->options, "seed", 0);
    request->out = argument(request->options, "out");
    if (request->out && !check_out(command, request->setup, request->out, error))
        return false;
    if (session) {
        if ((command->flags & NEEDS_DATA) && !session->data && !(request->state && command->flags & ON_CURSOR))
            return FAIL_USAGE(error, "%s needs data: rnnscope %s MODEL DATA", command->name, command->name);
        request->rnn = model_default_rnn(session->model);
        if (layer && !model_find_rnn(session->model, layer, &request->rnn, error))
            return false;
    }
    if (session && !(command->flags & DESCRIBES) && !check_model_answers(session, error))
        return false;
    bool ok = command->run(request, report, error);
    report_end_table(report);
    if (session && session->data && dataset_carries_state(session->data) && !(command->flags & CARRIES_STATE))
        strings_add(&report->notes,
                    "warning: state is carried, but some runs of %s may start from zeros; with --state reset all do",
                    command->name);
    if (session && !(command->flags & OPENS_FILES) && (ok || error->status != STATUS_USAGE))
        report_not_finite(session, request->workers, report);
    if (!ok && error->status == STATUS_FAILED && not_finite_warning(report))
        error_prefix(error, "%s", not_finite_warning(report));
    return mappings_check(error) && ok; // neither a result nor an error stands if a file changed meanwhile
}

void command_free_result(const Command *command, void *result) {
    if (command->free_result)
        command->free_result(result);
    free(result);
}

bool fail_operands(Error *error, const char *name) {
    const char *operands = command_find(name)->operands;
    return *operands ? FAIL_USAGE(error, "use it as: %s %s", name, operands)
                     : FAIL_USAGE(error, "%s takes nothing after it", name);
}

bool parse_prompt_options(const Command *command, const Call *call, Arguments *options, Error *error) {
    const Option *tables[] = {prompt_options, command->options, NULL};
    bool ok = arguments_parse(options, &call->words, tables, error) &&
              (*command->operands || !options->operands.count ||
               FAIL_USAGE(error, "%s works on what is open, and takes only options; see help %s", command->name,
                          command->name));
    if (!ok)
        arguments_free(options);
    return ok;
}

// The closing quote, if one opens at `at`.
static const char *quote_end(const char *start, const char *at) {
    bool opens = (*at == '"' || *at == '\'') && (at == start || strchr(" \t;\n", at[-1]));
    for (const char *end = at + 1; opens && *end && *end != '\n'; end++)
        if (*end == *at && (!end[1] || strchr(" \t;\r\n", end[1])))
            return end;
    return NULL;
}

Strings script_commands(const char *script) {
    Strings commands = {0};
    for (const char *start = script; *(start += strspn(start, " \t\r\n;"));) {
        const char *end = start + (*start == '#' ? strcspn(start, "\n") : 0);
        for (; *end && *end != '\n' && *end != ';'; end++) {
            const char *closing = quote_end(start, end);
            end = closing ? closing : end;
        }
        if (*start != '#') {
            strings_add(&commands, "%.*s", (int)(end - start), start);
            string_trim(commands.items[commands.count - 1]);
        }
        start = end;
    }
    return commands;
}

Strings split_words(const char *text) {
    Strings words = {0};
    for (const char *at = text; *(at += strspn(at, " \t"));) {
        const char *closing = quote_end(text, at);
        size_t length = closing ? (size_t)(closing - at - 1) : strcspn(at, " \t");
        strings_add(&words, "%.*s", (int)length, closing ? at + 1 : at);
        at = closing ? closing + 1 : at + length;
    }
    return words;
}

char *quote_word(const char *word) {
    const char *quote = *word && !strpbrk(word, " \t;\"'") ? "" : strchr(word, '"') ? "'" : "\"";
    return string_format("%s%s%s", quote, word, quote);
}
