// Tab in real shells, and what the program tells them.
#include "app/command.h"
#include "tests/support/program.h"
#include "tests/support/tmux.h"
#include "ui/explorer.h"

#include <unistd.h>

static const char *offered(const char *line) {
    Outcome outcome = run_program("--complete '%s'", line);
    REQUIRE(outcome.status == 0 && !*outcome.err);
    return outcome.out;
}

TEST(every_command_and_its_options_are_offered) {
    const char *first = offered("rnnscope ");
    const Command *command;
    for (size_t k = 0; (command = command_at(k)); k++) {
        REQUIRE(!strstr(first, phrase("\n%s\t", command->name).text) == !command->run ||
                string_equal(command->name, "help"));
        const char *options = command->run ? offered(phrase("rnnscope %s -", command->name).text) : NULL;
        for (const Option *option = command->options; options && option && option->name; option++)
            REQUIRE_CONTAINS(options, phrase("-%s\t", option->name).text);
    }
}

TEST(values_suit_their_option) {
    static const char *const cases[][2] = {
        {"rnnscope --pad ", "words\npre\t\npost\t\n"},
        {"rnnscope estimate --method p", "words\npace\t\n"},
        {"rnnscope rank --method gin", "words\ngini\t\n"},
        {"rnnscope rank --method al", "words\nall\t\n"},
        {"rnnscope mutants --op ne", "words\nneb\t\n"},
        {"rnnscope mutate --op resp", "words\nrespell\t\n"},
        {"rnnscope --preset ", "words\ntestrnn\t\n"},
        {"rnnscope --set=mouse=of", "words\noff\t\n"},
        {"rnnscope --set nothing=", "words\n"},
        {"rnnscope predict --seed ", "words\n"},
        {"rnnscope predict --labels ", "files\n"},
        {"rnnscope predict --json ", "files\n"},
        {"rnnscope predict --pad=pre ", "files\n"},
        {"rnnscope predict --epo", "words\n"},
        {"", ""},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_string_equal(offered(cases[k][0]), cases[k][1]);
}

// The @ after each Tab shows whether a space was added.
static void press_tab_in(const char *shell, const char *setup) {
    static const char *const cases[][2] = {
        {"pred", "predict @"},
        {"help mutan", "help mutants @"},
        {"predict --samp", "predict --sample @"},
        {"--sample dig", "--sample digits @"},
        {"cover --sample=la", "cover --sample=latch @"},
        {"cover --metric cell,gat", "cover --metric cell,gate @"},
        {"--set them", "--set theme=@"},
        {"--set theme=proj", "--set theme=projector @"},
        {"my", "my\\ model.h5 @"},
        {"info my\\ m", "info my\\ model.h5 @"},
        {"info --reference=fol", "info --reference=folder/@"},
    };
    tmux_open();
    scratch_text("work/my model.h5", "");
    scratch_text("work/folder/x.npy", "");
    REQUIRE(file_exists(scratch_path("work/rnnscope")) ||
            symlink(getenv("RNNSCOPE_PROGRAM"), scratch_path("work/rnnscope")) == 0);
    type_line(
        kept(string_format("command -v %.*s || echo no\"\"ne; echo loo\"\"ked", (int)strcspn(shell, " "), shell)));
    if (strstr(wait_for("looked"), "none"))
        skip();
    type_line(kept(string_format("cd \"%s\"; PATH=$PWD:$PATH PS1=in\"\"side: scripts=\"%s\" %s", scratch_path("work"),
                                 kept(path_absolute(source_path("completion"))), shell)));
    wait_for("inside:");
    type_line(kept(string_format("%s; echo set\"\"up", setup)));
    wait_for("setup");
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        type(phrase("rnnscope %s\t@", cases[k][0]).text);
        wait_for(phrase("inside:rnnscope %s", cases[k][1]).text);
        press("C-u");
    }
}

TEST(bash_completes) {
    press_tab_in("bash --norc", ". \"$scripts/rnnscope\"");
}

TEST(zsh_completes) {
    press_tab_in("zsh -f", "fpath=(\"$scripts\" $fpath); autoload compinit; compinit -u -D");
}

RUN_TESTS(CASE(every_command_and_its_options_are_offered), CASE(values_suit_their_option),
          cmocka_unit_test_teardown(bash_completes, tmux_close), cmocka_unit_test_teardown(zsh_completes, tmux_close))
