#include "app/session/filter.h"
#include "cli/console.h"
#include "cli/usage.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/linalg/blas.h"
#include "tui/loop.h"

#include <locale.h>
#include <signal.h>
#include <string.h>

// Opens what the command needs. A session takes the setup over; a command that opens its own files gets it as it is.
static bool prepare(const Command *command, const Arguments *arguments, Setup *setup, Request *request, Error *error) {
    bool opens_files = command->flags & OPENS_FILES;
    request->options = arguments;
    if (opens_files && !(command->flags & NEEDS_MODEL))
        return true;
    if (!setup_resolve(setup, arguments, command->flags & DATA_ALONE, error) ||
        (!opens_files && !(request->session = session_open(setup, error))))
        return false;
    bool kept = session_apply_where(&request->session, console_progress(), error);
    console_end_progress();
    if (!kept)
        return false;
    request->setup = request->session ? &request->session->setup : setup;
    request->options = &request->setup->options;
    return true;
}

// Leaves MODEL and DATA as the operands, as for any other command.
static bool take_other_model(const Command *command, Arguments *arguments, Error *error) {
    size_t at = argument(arguments, "sample") ? 0 : 1;
    if (!takes_other_model(command) || argument(arguments, "other"))
        return true;
    if (arguments->operands.count <= at)
        return FAIL_USAGE(error, "%s needs two models: rnnscope %s %s", command->name, command->name,
                          command_operands(command));
    arguments_set(arguments, "other", arguments->operands.items[at]);
    strings_remove(&arguments->operands, at);
    return true;
}

static bool run_command(const Command *command, Arguments *arguments, Error *error) {
    Setup setup = {0};
    Settings settings = {0};
    Request request = {.settings = &settings, .result = allocate(1, command->result_size)};
    Report report = report_new();
    bool ok = take_other_model(command, arguments, error) && prepare(command, arguments, &setup, &request, error) &&
              (!request.setup || setup_apply_settings(request.setup, &settings, error));
    if (ok) {
        request.workers.progress = console_progress();
        ok = command_run(command, &request, &report, error);
        console_end_progress();
    }
    // A missed threshold is a result too.
    if (ok || error->status == STATUS_MISSED) {
        for (size_t k = 0;
             request.session && !json_get(report.json, "assumptions") && k < request.session->assumptions.count; k++)
            console_say(string_starts(request.session->assumptions.items[k], "warning: ") ? "rnnscope" : "assumed",
                        request.session->assumptions.items[k]);
        console_report(&report, argument(arguments, "json"));
    }
    command_free_result(command, request.result);
    report_free(&report);
    settings_free(&settings);
    session_release(request.session);
    setup_free(&setup);
    return ok;
}

// A first word that is no file is more likely a mistyped command than a missing model.
static bool check_first_word(const char *word, Error *error) {
    if (word[0] == '-' || strpbrk(word, "./") || file_exists(word))
        return true;
    Strings names = command_names(false);
    bool typo = strings_nearest(&names, word) != NULL;
    if (typo)
        fail_unknown(error, "command", word, &names, NULL);
    else
        FAIL_USAGE(error, "'%s' is neither a file nor a command; rnnscope --help lists the commands and samples", word);
    strings_free(&names);
    return false;
}

static bool run(Strings *words, Error *error) {
    const char *first = words->count ? words->items[0] : "-";
    if (string_equal(first, "--version")) {
        puts(PACKAGE_STRING);
        return true;
    }
    if (string_equal(first, "--roff")) {
        print_manual();
        return true;
    }
    if (string_equal(first, "--complete") && words->count == 2) {
        print_completions(words->items[1]);
        return true;
    }
    if (string_equal(first, "help")) {
        const Command *topic = words->count > 1 ? command_find(words->items[1]) : NULL;
        print_usage(topic && topic->run ? topic : NULL);
        return true;
    }
    const Command *command = command_find(first);
    command = command && command->run ? command : NULL;
    if (command)
        strings_remove(words, 0);
    else if (!check_first_word(first, error))
        return false;
    const Option *tables[] = {setup_options, run_options, command ? command->options : script_options, NULL};
    Arguments arguments = {0};
    bool ok = arguments_parse(&arguments, words, tables, error);
    if (ok && argument(&arguments, "help"))
        print_usage(command);
    else if (ok)
        ok = command ? run_command(command, &arguments, error) : tui_run(&arguments, error);
    arguments_free(&arguments);
    return ok;
}

int main(int count, char **given) {
    setlocale(LC_CTYPE, "");  // and no more: numbers are read and written with a point
    signal(SIGXFSZ, SIG_IGN); // so that the write fails, and says why
    blas_prepare();

    Strings words = {0};
    for (int k = 1; k < count; k++)
        strings_add(&words, "%s", given[k]);
    Error error = {0};
    bool as_json = strings_find(&words, "--json") != NOT_FOUND, ok = run(&words, &error);
    strings_free(&words);
    int cause = ok || error.status == STATUS_MISSED ? stream_failure(stdout) : 0;
    if (cause)
        ok = FAIL(&error, "standard output: cannot be written: %s", strerror(cause));
    if (ok)
        return STATUS_DONE;
    error.status = error.status == STATUS_DONE ? STATUS_FAILED : error.status;
    // A missed threshold has printed its result.
    if (as_json && !cause && error.status != STATUS_MISSED)
        console_json_error(&error);
    console_say("rnnscope", error.message);
    return (int)error.status;
}
