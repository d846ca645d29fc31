#include "tests/support/screen.h"

#include "app/job.h"
#include "features/screen/screen.h"
#include "ui/grid.h"

Explorer *open_explorer(const char *format, ...) {
    static Explorer *explorer;
    Text line = {0};
    TEXT_ADD_FORMAT(&line, format);
    setenv("XDG_CONFIG_HOME", scratch_path("config"), 1);
    setenv("XDG_STATE_HOME", scratch_path("state"), 1);
    explorer_free(explorer);
    explorer = explorer_new();
    Strings words = split_words(kept(text_take(&line)));
    Arguments arguments = {0};
    Error error;
    bool ok = arguments_parse(&arguments, &words, (const Option *[]){setup_options, run_options, NULL}, &error) &&
              explorer_read_config(explorer, &error) && explorer_start(explorer, &arguments, &error);
    arguments_free(&arguments);
    strings_free(&words);
    REQUIRE_OK(ok, error);
    while (explorer->workspace.background) // or a screen would depend on how far the coverage coverage has come
        job_finish_background(&explorer->workspace);
    explorer_draw(explorer, 80, 24);
    return explorer;
}

const char *enter(Explorer *explorer, const char *script) {
    Error error;
    string_replace(&explorer->workspace.message, "");
    if (!workspace_run_to_end(&explorer->workspace, script, &error))
        test_fail(__FILE__, __LINE__, "%s: %s", script, error.message);
    return kept(string_copy(explorer->workspace.message ? explorer->workspace.message : ""));
}

const char *refuse(Explorer *explorer, const char *script) {
    Error error;
    if (workspace_run_to_end(&explorer->workspace, script, &error))
        test_fail(__FILE__, __LINE__, "%s: should have failed", script);
    return kept(string_copy(error.message));
}

double value_of(Explorer *explorer, const char *expression) {
    const char *number = strrchr(enter(explorer, kept(string_format("print %s", expression))), '=');
    REQUIRE(number);
    return strtod(number + 1, NULL);
}

const char *screen_text(Explorer *explorer, int width, int height) {
    explorer_draw(explorer, width, height);
    Text text = {0};
    grid_to_text(&explorer->screen, &text);
    return kept(text_take(&text));
}

Glyph *find_text(Explorer *explorer, const char *text, int *x, int *y) {
    const char *screen = screen_text(explorer, explorer->screen.width, explorer->screen.height), *line = screen;
    REQUIRE_CONTAINS(screen, text);
    const char *at = strstr(screen, text);
    *y = 0;
    for (const char *end; (end = strchr(line, '\n')) && end < at; line = end + 1)
        ++*y;
    *x = (int)string_width(kept(string_format("%.*s", (int)(at - line), line)));
    return grid_at(&explorer->screen, *x, *y);
}
