// record and replay.
#include "app/job.h"
#include "features/record/record.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static bool write_recording(Workspace *workspace, Error *error) {
    const Recording *recording = &record_of(workspace)->recording;
    return !recording->path ||
           file_write(recording->path, text_string(&recording->text), recording->text.length, error);
}

static void recording_free(Recording *recording) {
    free(recording->path);
    text_free(&recording->text);
    grid_free(&recording->frame);
    *recording = (Recording){0};
}

static bool end_recording(Workspace *workspace, Error *error) {
    Recording *recording = &record_of(workspace)->recording;
    if (!recording->path)
        return FAIL(error, "nothing is being recorded; start with: record FILE");
    if (!write_recording(workspace, error))
        return false;
    workspace_say(workspace, MESSAGE_INFO, "Wrote %s to %s. To play it: %s %s",
                  counted(recording->count, recording->is_cast ? "frame" : "command").text, recording->path,
                  recording->is_cast ? "asciinema play" : "replay", recording->path);
    recording_free(recording);
    return true;
}

static bool act_record(Workspace *workspace, const Call *call, Error *error) {
    Recording *recording = &record_of(workspace)->recording;
    if (call->words.count != 1)
        return fail_operands(error, "record");
    const char *path = call->words.items[0];
    if (string_equal(path, "off"))
        return end_recording(workspace, error);
    if (recording->path)
        return FAIL(error, "%s is being recorded; end that first with: record off", recording->path);
    if (!file_check_writable(path, error) ||
        (workspace->session && !check_not_an_input(&workspace->session->setup, path, error)))
        return false;
    *recording = (Recording){string_copy(path), .is_cast = path_has_extension(path, ".cast")};
    if (recording->is_cast)
        cast_begin(explorer_of(workspace), recording);
    else if (!script_begin(workspace, recording))
        workspace_say(workspace, MESSAGE_STOP,
                      "Recording, but a script cannot start from a generated input. Go to an input of DATA first.");
    return true;
}

static bool add_frame(Workspace *workspace, UNUSED Error *error) {
    Recording *recording = &record_of(workspace)->recording;
    if (recording->is_cast && !workspace->quitting)
        cast_add_frame(explorer_of(workspace), recording);
    return true;
}

static bool open_script(Workspace *workspace, const char *path, Error *error) {
    char *text = script_read(path, error);
    if (!text)
        return false;
    Page script = {string_copy(path_name(path)), script_commands(text)};
    free(text);
    for (size_t k = 0; k < script.lines.count; k++) {
        const char *line = script.lines.items[k];
        const Command *command = command_find(phrase("%.*s", (int)strcspn(line, " \t"), line + (*line == ':')).text);
        if (!command || string_equal(command->name, "replay")) {
            FAIL(error, "%s: command %zu, '%s', cannot be replayed; give a file that record wrote", path, k + 1,
                 shown(line).text);
            page_close(&script);
            return false;
        }
        strings_add(&script.actions, "replay");
    }
    page_close(&record_of(workspace)->script);
    record_of(workspace)->script = script;
    return true;
}

// One that fails is passed over, or the rest could never be reached.
static bool run_next(Workspace *workspace, Error *error) {
    Page *script = &record_of(workspace)->script;
    if (!script->title)
        return FAIL(error, "no script is open; give one with: replay FILE");
    if (script->selected == script->lines.count) {
        workspace_say(workspace, MESSAGE_INFO, "That was all of %s.", script->title);
        page_close(script);
        return true;
    }
    if (!job_check_idle(workspace, error))
        return false;
    char *line = string_copy(script->lines.items[script->selected++]);
    explorer_echo(explorer_of(workspace), NULL, line);
    bool ok = workspace_execute(workspace, line, error);
    free(line);
    return ok;
}

static bool act_replay(Workspace *workspace, const Call *call, Error *error) {
    if (call->words.count > 1)
        return fail_operands(error, "replay");
    if (!string_equal(call->text, "off"))
        return call->words.count ? open_script(workspace, call->words.items[0], error) : run_next(workspace, error);
    page_close(&record_of(workspace)->script);
    return true;
}

static void free_state(Workspace *workspace) {
    recording_free(&record_of(workspace)->recording);
    page_close(&record_of(workspace)->script);
}

static const Command commands[] = {
    {"record", "FILE|off", "keep what is done from here on, as a script, or as an asciicast for .cast", KEEPS_PAGE,
     act_record},
    {"replay", "[FILE|off]", "play a script back a command at a time; alone, run its next one", KEEPS_PAGE | LEADS_ON,
     act_replay},
    {0},
};

static const Binding keys[] = {{"}", "replay", .does = "run the next command of the script that replay opened"}, {0}};

const Feature record_feature = {.commands = {commands},
                                .views = {&replay_view},
                                .keys = keys,
                                .state_size = sizeof(RecordState),
                                .outlasts_session = true,
                                .free_state = free_state,
                                .on_command = script_follow,
                                .after_command = add_frame,
                                .before_exit = write_recording};
