// The command table. The prompt, scripts, keys, the command line, completion, help and the manual all come from it.
#pragma once

#include "app/report.h"
#include "app/session.h"
#include "rnnscope/base/work.h"

typedef struct Workspace Workspace;

// What followed a command's name at the prompt.
typedef struct {
    const char *text;
    Strings words; // split at spaces outside quotes
} Call;

// What a command that works without a screen is given.
typedef struct {
    Session *session;   // NULL for a command that opens its own files
    const Setup *setup; // with the command's own options; NULL where a command may go without files
    const Arguments *options;
    const Settings *settings;
    Workers workers;
    size_t rnn; // the layer under study
    uint64_t seed;
    const char *out;
} Request;

typedef enum {
    NEEDS_MODEL = 1 << 0,
    NEEDS_DATA = 1 << 1,  //
    OPENS_FILES = 1 << 2, // on the command line it gets a setup, or none if there are no operands, and no session
    DATA_ALONE = 1 << 3,  // a single operand is DATA
    UNDOABLE = 1 << 4,    // `undo` takes it back
    KEEPS_PAGE = 1 << 5,  // others close the page that is over the view
    ON_CURSOR = 1 << 6,   // at the prompt, the input under the cursor stands for DATA
    OWN_LAYER = 1 << 7,   // it looks --layer up itself, and `rnn` stays the default
} CommandFlag;

// Tables of commands end with a row of {0}.
typedef struct {
    const char *name, *operands, *summary;
    unsigned flags;
    // At the prompt. It checks everything before it changes anything. Without it, `run` goes there as a job.
    bool (*act)(Workspace *workspace, const Call *call, Error *error);
    // Adds what could come after the words typed so far. Without it, operands that name a FILE complete as paths.
    void (*complete)(const Workspace *workspace, const Strings *typed, Strings *choices);
    // On the command line, and from any thread.
    bool (*run)(const Request *request, Report *report, Error *error);
    const Option *options;
    const char *outputs; // the extensions that --out takes, with | between
} Command;

// Rooms above this one add theirs before anything is looked up. A table is added once, however often it is offered.
void commands_register(const Command *table);
// NULL past the last.
const Command *command_at(size_t index);
const Command *command_find(const char *name);
// Its operands on the command line, such as "MODEL DATA".
const char *command_files(const Command *command);
// The names of those that work at the prompt, or on the command line.
Strings command_names(bool at_prompt);

// Checks --out and fills in the layer, the seed and the threads, then runs the command.
bool command_run(const Command *command, Request *request, Report *report, Error *error);
// Before the work: the extension is the command's, the place can be written, and it is not an input.
bool check_out(const Command *command, const Setup *setup, const char *path, Error *error);
// Says whether writing `path` would replace a file that the setup reads.
bool check_not_an_input(const Setup *setup, const char *path, Error *error);

// Splits a script at line ends, and at semicolons outside quotes. Lines that begin with # are left out.
Strings script_commands(const char *script);
// A quote counts only at the start of a word and if it is closed, so that it's fine to type an apostrophe.
Strings split_words(const char *text);
// The word as split_words would read it back.
char *quote_word(const char *word);

extern const Command estimate_commands[];
extern const Command mutate_commands[];
extern const Command model_commands[], move_commands[], debug_commands[], coverage_commands[], suite_commands[],
    pair_commands[], mutant_commands[], fuzz_commands[], file_commands[];

// What every command that runs as a job takes at the prompt, beside its own options.
extern const Option prompt_options[];
// Leaves `options` empty when it fails.
bool parse_prompt_options(const Command *command, const Call *call, Arguments *options, Error *error);
// The usage error that shows a command's operands. Always false.
bool fail_operands(Error *error, const char *name);
