#include "tui/line_editor.h"

#include "app/paths.h"
#include "rnnscope/base/memory.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include <readline/history.h>
#include <readline/readline.h>

enum { LINES_KEPT = 1000 };

// readline's callbacks take no context.
static Explorer *explorer;
static char *history_file, *entered;
static FILE *nowhere;
static bool editing;
static const char *unread = "";

static int next_byte(UNUSED FILE *stream) {
    return *unread ? (unsigned char)*unread++ : '\a'; // a bell aborts whatever wanted more
}

static int has_byte(void) {
    return *unread != '\0';
}

static void show_nothing(void) {}

static void stop_editing(void) {
    rl_callback_sigcleanup();
    rl_callback_handler_remove();
    editing = false;
}

static void line_done(char *line) {
    entered = line ? line : string_copy("");
    rl_callback_handler_remove();
    editing = false;
}

static int complete(UNUSED int count, UNUSED int key) {
    char *before = string_format("%.*s", rl_point, rl_line_buffer);
    Strings choices = workspace_complete(&explorer->workspace, before);
    size_t typed = strlen(word_being_typed(before)), shared = choices.count ? strlen(choices.items[0]) : typed;
    for (size_t k = 1; k < choices.count; k++)
        while (strncmp(choices.items[0], choices.items[k], shared) != 0)
            shared--;
    bool finished = choices.count == 1 && !string_ends(choices.items[0], "/");
    char *addition = string_format("%.*s%s", (int)(shared - typed), choices.count ? choices.items[0] + typed : "",
                                   finished ? " " : "");
    rl_insert_text(addition);
    for (size_t k = 0; choices.count > 1 && k < choices.count; k++) {
        const char *choice = choices.items[k], *name = choice + typed;
        while (name > choice && name[-1] != '/')
            name--;
        strings_add(&explorer->prompt.choices, "%s", name);
    }
    free(addition);
    free(before);
    strings_free(&choices);
    return 0;
}

void line_editor_open(Explorer *owner) {
    explorer = owner;
    rl_readline_name = "rnnscope";
    rl_catch_signals = rl_catch_sigwinch = rl_change_environment = 0;
    rl_prep_term_function = NULL;
    rl_deprep_term_function = NULL;
    rl_getc_function = next_byte;
    rl_input_available_hook = has_byte;
    rl_redisplay_function = show_nothing;
    rl_outstream = nowhere = fopen("/dev/null", "w");
    rl_initialize();
    rl_variable_bind("editing-mode", "emacs"); // Esc closes the prompt, so it cannot change modes
    rl_bind_key('\t', complete);
    history_file = state_path("history");
    stifle_history(LINES_KEPT);
    if (history_file)
        read_history(history_file);
}

void line_editor_close(void) {
    if (editing)
        stop_editing();
    if (nowhere)
        fclose(nowhere);
    free(history_file);
}

// Not by write_history, which a kill can leave half done. A history is not worth an error.
static void save_history(void) {
    Output output;
    Error ignored;
    if (!file_make_parents(history_file, &ignored) || !output_open(&output, history_file, &ignored))
        return;
    fchmod(fileno(output.stream), 0600);
    for (HIST_ENTRY **entry = history_list(); entry && *entry; entry++)
        fprintf(output.stream, "%s\n", (*entry)->line);
    output_commit(&output, &ignored);
}

static void remember_line(const char *line) {
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (!*line || (last && string_equal(last->line, line)))
        return;
    add_history(line);
    if (history_file)
        save_history();
}

// What an Emacs user would type for that key.
static Phrase bytes_for(const char *key) {
    static const char *const names[][2] = {
        {"Left", "\002"}, {"Right", "\006"},        {"Up", "\020"},       {"Down", "\016"}, {"Home", "\001"},
        {"End", "\005"},  {"Delete", "\004"},       {"BSpace", "\177"},   {"Enter", "\r"},  {"Tab", "\t"},
        {"Space", " "},   {"S-Left", "\033b"},      {"S-Right", "\033f"}, {"M-b", "\033b"}, {"M-f", "\033f"},
        {"M-d", "\033d"}, {"M-BSpace", "\033\177"},
    };
    for (size_t k = 0; k < COUNT_OF(names); k++)
        if (string_equal(key, names[k][0]))
            return phrase("%s", names[k][1]);
    if (string_starts(key, "C-"))
        return phrase("%c", key[2] - 'a' + 1);
    return phrase("%s", (unsigned char)key[0] >= 0x80 || strlen(key) == 1 ? key : "");
}

bool line_editor_key(const char *key) {
    Prompt *prompt = &explorer->prompt;
    if (!prompt->open)
        return false;
    if (!editing) {
        rl_callback_handler_install("", line_done);
        rl_insert_text(prompt->text);
        editing = true;
    }
    strings_free(&prompt->choices);
    if (choice_index("Escape|C-c", key) != NOT_FOUND ||
        (string_equal(key, "BSpace") && rl_end == 0 && !RL_ISSTATE(RL_STATE_ISEARCH)))
        stop_editing();
    Phrase bytes = bytes_for(key);
    for (unread = bytes.text; editing && (*unread || rl_pending_input);)
        rl_callback_read_char();
    unread = "";
    prompt->open = editing;
    if (editing) {
        string_replace(&prompt->text, rl_line_buffer);
        prompt->point = (size_t)rl_point;
        if (RL_ISSTATE(RL_STATE_ISEARCH))
            strings_add(&prompt->choices, "%s", rl_display_prompt);
    }
    if (entered) {
        remember_line(string_trim(entered));
        explorer_enter(explorer, entered);
        string_replace(&entered, NULL);
    }
    return true;
}
