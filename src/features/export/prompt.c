// The screen as a file, from the explorer or without a terminal.
#include "app/job.h"
#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"

#include "ui/view.h"

#include <string.h>

enum { LARGEST_SIDE = 1000 };

static bool act_export(Workspace *workspace, const Call *call, Error *error) {
    Explorer *explorer = explorer_of(workspace);
    if (call->words.count != 1)
        return fail_operands(error, "export");
    const char *path = call->words.items[0];
    if (!check_out(command_find("export"), workspace->session ? &workspace->session->setup : NULL, path, error))
        return false;
    if (path_has_extension(path, ".csv") && !current_view(explorer)->csv)
        return FAIL(error, "this view has no table; export it as .svg or .txt");
    while (workspace->for_view && !workspace->handling_key)
        job_finish_for_view(workspace);
    while (workspace->background && !workspace->handling_key)
        job_finish_background(workspace);
    if (path_has_extension(path, ".md") || path_has_extension(path, ".json")
            ? !case_write(explorer, path, error)
            : !explorer_write_picture(explorer, explorer->screen.width, explorer->screen.height, path, error))
        return false;
    workspace_say(workspace, MESSAGE_INFO, "Wrote %s", path);
    return true;
}

static bool parse_screen_size(const char *text, int *width, int *height, Error *error) {
    Strings sides = strings_split(text ? text : "120x36", 'x');
    size_t across = 0, down = 0;
    bool ok = sides.count == 2 && parse_size(sides.items[0], &across) && parse_size(sides.items[1], &down) &&
              MIN(across, down) > 0 && MAX(across, down) <= LARGEST_SIDE;
    strings_free(&sides);
    *width = (int)across;
    *height = (int)down;
    return ok ||
           FAIL_USAGE(error, "--size takes COLUMNSxROWS, each up to %d, such as 120x36, not '%s'", LARGEST_SIDE, text);
}

static void report_screen(Explorer *explorer, bool as_lines, Report *report) {
    const Workspace *workspace = &explorer->workspace;
    Text text = {0};
    explorer_picture(explorer, explorer->screen.width, explorer->screen.height, false, &text);
    cJSON *lines = cJSON_AddArrayToObject(report->json, "lines");
    for (char *line = text.bytes, *end; line && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        cJSON_AddItemToArray(lines, cJSON_CreateString(line));
        if (as_lines)
            strings_add(&report->lines, "%s", line);
    }
    text_free(&text);
    cJSON_AddStringToObject(report->json, "message", workspace->message ? workspace->message : "");
    if (workspace->session)
        cJSON_AddItemToObject(report->json, "cursor", workspace_bookmark(workspace));
}

// The user's configuration is not read, so that a script draws the same picture for everyone.
static bool run_render(const Request *request, Report *report, Error *error) {
    int width, height;
    if (!parse_screen_size(argument(request->options, "size"), &width, &height, error))
        return false;
    Explorer *explorer = explorer_new();
    char *script = explorer_script(request->options, error);
    bool ok = script && explorer_start(explorer, request->options, error);
    if (ok) {
        explorer_draw(explorer, width, height);
        ok = workspace_run_to_end(&explorer->workspace, script, error) &&
             (!request->out || explorer_write_picture(explorer, width, height, request->out, error));
        ok = features_before_exit(&explorer->workspace, ok ? error : &(Error){0}) && ok;
    }
    if (ok)
        report_screen(explorer, !request->out, report);
    free(script);
    explorer_free(explorer);
    return ok;
}

static bool act_render(UNUSED Workspace *workspace, UNUSED const Call *call, Error *error) {
    return FAIL_USAGE(error, "render draws the screen from the command line; here, use: export FILE");
}

static const Option render_options[] = {
    {"size", OPTION_TEXT, "COLUMNSxROWS", "of the screen (default 120x36)"},
    SCRIPT_OPTIONS,
    {0},
};

static const Command commands[] = {
    {"export", "FILE", "write the screen (.svg, .txt), its numbers (.csv), the case (.json) or a report (.md)",
     KEEPS_PAGE, act_export, .outputs = ".svg|.txt|.csv|.json|.md"},
    {"render", "", "draw the explorer's screen without a terminal", OPENS_FILES, act_render, .run = run_render,
     .options = render_options, .outputs = ".txt|.svg"},
    {0},
};

const Feature export_feature = {.commands = {commands}};
