// The command table. The prompt, scripts, keys, the command line, completion, help and the manual all come from it.
#pragma once

#include "app/report.h"
#include "app/session/session.h"
#include "rnnscope/base/work.h"

typedef struct Workspace Workspace;
typedef struct State State;

// What followed a command's name at the prompt.
typedef struct {
    const char *text;
    Strings words; // split at spaces outside quotes
} Call;

// What the body of a command is given, from the command line or the prompt.
typedef struct {
    Session *session;   // NULL for a command that opens its own files
    const Setup *setup; // with the command's own options; NULL where a command may go without files
    const Arguments *options;
    const Settings *settings;
    Workers workers;
    size_t rnn; // the layer under study
    uint64_t seed;
    const char *out;
    const State *state; // at the prompt, a copy of the cursor, the pokes and the rest; NULL on the command line
    void *result;       // the command's own: `result_size` bytes that start as zeros
} Request;

typedef enum {
    NEEDS_MODEL = 1 << 0,
    NEEDS_DATA = 1 << 1,     //
    OPENS_FILES = 1 << 2,    // on the command line it gets a setup, or none if there are no operands, and no session
    DATA_ALONE = 1 << 3,     // a single operand is DATA
    UNDOABLE = 1 << 4,       // `undo` takes it back
    KEEPS_PAGE = 1 << 5,     // others close the page that is over the view
    ON_CURSOR = 1 << 6,      // at the prompt, the input under the cursor stands for DATA
    OWN_LAYER = 1 << 7,      // it looks --layer up itself, and `rnn` stays the default
    PICKS_INPUT = 1 << 8,    // a page whose lines run it is a list of inputs, which `next` goes through
    IN_SESSION = 1 << 9,     // the start screen's help leaves its keys out, though it needs no model
    UNDOES_RESULT = 1 << 10, // `undo` takes back what its `show` changes
    DESCRIBES = 1 << 11,   // it shows what the model does and concludes nothing, so it runs on one that gives only NaN
    LEADS_ON = 1 << 12,    // it only leads to other commands, so a recording keeps those instead
    FOLLOWS_SET = 1 << 13, // it has a `show`, which can take a result that is about the working set
    // Every run that it makes starts from the carried state. Without this, its result says that they may not.
    CARRIES_STATE = 1 << 14,
    NO_MODEL = 1 << 15, // with OPENS_FILES: its operands are not a model and data
} CommandFlag;

// Tables of commands end with a row of {0}.
typedef struct {
    const char *name, *operands, *summary;
    unsigned flags;
    // At the prompt. It checks everything before it changes anything. Without it, `run` goes there as a job.
    bool (*act)(Workspace *workspace, const Call *call, Error *error);
    // Fills in what could come after the words typed so far. Without it, operands that name a FILE complete as paths.
    void (*complete)(const Workspace *workspace, const Strings *typed, Strings *choices);
    // The one body, for the command line and the prompt. It runs on any thread, and never sees the workspace.
    bool (*run)(const Request *request, Report *report, Error *error);
    const Option *options;
    const char *outputs; // the extensions that --out takes, with | between
    size_t result_size;
    void (*free_result)(void *result); // what it points to
    Strings (*first_words)(void);      // in the place of `complete`, where only the first operand has choices

    // Around a job, on the explorer's thread. Each may be NULL.
    // Before: adds to the options, or to the result, what the workspace knows.
    bool (*prepare)(Workspace *workspace, Arguments *options, void *result, Error *error);
    // During: takes in what there is so far.
    void (*poll)(Workspace *workspace, void *result);
    // After: takes in the result. Without it, the report becomes a page.
    bool (*show)(Workspace *workspace, const Request *request, Report *report, Error *error);
} Command;

// NULL past the last.
const Command *command_at(size_t index);
const Command *command_find(const char *name);
// Its operands on the command line, such as "MODEL DATA".
const char *command_files(const Command *command);
// The names of those that work at the prompt, or on the command line.
Strings command_names(bool at_prompt);

// Checks --out and fills in the layer, the seed and the threads, then runs the command.
bool command_run(const Command *command, Request *request, Report *report, Error *error);
void command_free_result(const Command *command, void *result);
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

// What every command that runs as a job takes at the prompt, beside its own options.
extern const Option prompt_options[];
// Leaves `options` empty when it fails.
bool parse_prompt_options(const Command *command, const Call *call, Arguments *options, Error *error);
// The usage error that shows a command's operands. Always false.
bool fail_operands(Error *error, const char *name);
