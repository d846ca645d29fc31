// Runs the manual's examples, each page in a scratch folder of its own, and follows its links.
//
// - In a ```sh block, each line that starts the program is run, up to any comment, pipe or redirection.
// - One that opens the explorer is run as `render`, which takes the same arguments and needs no terminal.
// - A ```prompt block is a script for the explorer that the page last opened, or else for the digits sample. Blocks
// with
//   no shell command between them are one script.
// - The commands in `shortcuts` take too long as written. All their arguments are parsed, and then the shortcut's take
//   the place of any of the same name. Every other command is run whole. No output is compared with the page.
#include "app/command.h"
#include "app/paths.h"
#include "tests/support/program.h"
#include "tests/support/stand_ins.h"
#include "ui/explorer.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

#define FEW "--range 0:20 --reference-range 0:40"

// The command, what its line must also hold, and what is added to it. The first row that fits counts.
static const char *const shortcuts[][3] = {
    {"attack", "--range", "--range 0:1"},
    {"audit", "", FEW " --count 1"},
    {"cover", "", "--range 0:20 --reference-range 0:100 --fail-under 0"},
    {"estimate", "--layer all", "--range 0:40 --runs 2"},
    {"fuzz", "", FEW " --tests 40"},
    {"mutants", "", FEW " --fail-under 0"},
    {"mutate", "--sample", "--range 0:20"},
    {"rank", "", FEW},
    {"retrain", "", FEW " --epochs 1"},
    {"train", "--epochs", "--epochs 1"},
};

typedef struct {
    const char *page;
    const char *opened; // the arguments with which the page last opened the explorer
    Text typed;         // at its prompt since then
    size_t whole, shortened, scripts;
    Text faults;
} Reading;

static Strings manual_pages(void) {
    static const char *const folders[] = {"docs", "docs/guide", "docs/methods", "docs/reference", "docs/internals"};
    Strings pages = strings_split("README.md samples/README.md", ' ');
    for (size_t f = 0; f < COUNT_OF(folders); f++) {
        Strings names = {0};
        folder_names(source_path(folders[f]), ".md", &names);
        for (size_t k = 0; k < names.count; k++)
            strings_add(&pages, "%s/%s.md", folders[f], names.items[k]);
        strings_free(&names);
    }
    return pages;
}

// What an example writes stays for the later ones. Its stand-ins go, because the next may need others of those names.
static void run_example(Reading *reading, const char *command) {
    Strings words = {0}, quoted = split_words(command), placed = {0};
    for (size_t k = 0; k < quoted.count; k++) { // a script names files too
        Strings inner = strings_split(quoted.items[k], ' ');
        strings_add_all(&words, &inner);
        strings_free(&inner);
    }
    for (size_t k = 1; k < words.count; k++)
        if (!string_equal(words.items[k - 1], "--out") && !file_exists(words.items[k]) &&
            put_stand_in(words.items[k], command))
            strings_add(&placed, "%s", words.items[k]);
    Outcome outcome = run_program("%s", command);
    if (outcome.status != 0)
        text_add(&reading->faults, "%s: rnnscope %s\nstatus %d: %s\n", reading->page, command, outcome.status,
                 outcome.err);
    for (size_t k = 0; k < placed.count; k++)
        remove(placed.items[k]);
    strings_free(&words);
    strings_free(&quoted);
    strings_free(&placed);
}

// What follows the program's name, or NULL for a line that starts something else.
static const char *arguments_in(const char *line) {
    Strings words = split_words(line);
    size_t first = words.count && string_equal(words.items[0], "$");
    bool starts = first < words.count && string_equal(path_name(words.items[first]), "rnnscope");
    Text arguments = {0};
    for (size_t k = first + 1; k < words.count; k++) {
        if (strchr("#|>&", words.items[k][0]) && *words.items[k])
            break;
        text_add(&arguments, "%s%s", k > first + 1 ? " " : "", kept(quote_word(words.items[k])));
    }
    strings_free(&words);
    const char *text = kept(text_take(&arguments));
    return starts ? text : NULL;
}

static const char *shortcut_for(const char *name, const char *arguments) {
    for (size_t k = 0; k < COUNT_OF(shortcuts); k++)
        if (string_equal(shortcuts[k][0], name) && strstr(arguments, shortcuts[k][1]))
            return shortcuts[k][2];
    return "";
}

// Everything that was typed into one explorer, in one run.
static void run_typed(Reading *reading) {
    if (!reading->typed.length)
        return;
    reading->scripts++;
    run_example(reading, kept(string_format("render %s%s", reading->opened, text_string(&reading->typed))));
    text_free(&reading->typed);
}

static void run_shell_line(Reading *reading, const char *line) {
    const char *arguments = arguments_in(line);
    if (!arguments)
        return;
    Phrase name = phrase("%.*s", (int)strcspn(arguments, " "), arguments);
    const Command *command = command_find(name.text);
    bool explores = !(command && command->run) && choice_index("help|--help|--version", name.text) == NOT_FOUND;
    run_typed(reading); // a command may read what the explorer saved
    if (explores)
        reading->opened = arguments;
    const char *shortcut = shortcut_for(name.text, arguments);
    ++*(*shortcut ? &reading->shortened : &reading->whole);
    run_example(reading, kept(string_format("%s%s %s", explores ? "render " : "", arguments, shortcut)));
}

static void enter_folder_for(const char *page) {
    const char *folder = scratch_path(phrase("pages/%s/", page).text);
    Error error;
    REQUIRE_OK(file_make_parents(folder, &error), error);
    REQUIRE(chdir(folder) == 0);
    setenv("XDG_CONFIG_HOME", folder, 1);
    setenv("XDG_STATE_HOME", folder, 1);
}

static void read_page(Reading *reading, const char *page, const char *text) {
    enter_folder_for(page);
    reading->page = page;
    reading->opened = "--sample digits";
    Strings lines = strings_split(text, '\n');
    const char *fence = NULL;
    Text line = {0};
    for (size_t k = 0; k < lines.count; k++) {
        const char *part = lines.items[k];
        if (string_starts(part, "```")) {
            fence = fence ? NULL : part + 3;
        } else if (string_equal(fence, "prompt")) {
            text_add(&reading->typed, " -e %s", kept(quote_word(part)));
        } else if (string_equal(fence, "sh")) {
            bool continues = string_ends(part, "\\");
            text_add_bytes(&line, part, strlen(part) - continues);
            if (!continues)
                run_shell_line(reading, kept(text_take(&line)));
        }
    }
    run_typed(reading);
    strings_free(&lines);
}

// The examples in rnnscope(1), as a block of a page.
static const char *man_page_examples(void) {
    const char *start = strstr(read_text(source_path("man/rnnscope.1.in")), ".SH EXAMPLES");
    REQUIRE(start);
    Text block = {0};
    text_add(&block, "```sh\n");
    for (const char *at = start; *at; at++)
        text_add_bytes(&block, at, *at != '\\');
    return kept(text_take(&block));
}

TEST(examples_run) {
#ifdef __SANITIZE_ADDRESS__
    skip(); // they take ten times as long, and the plain build has checked the pages
#endif
    Strings pages = manual_pages();
    Reading reading = {0};
    for (size_t k = 0; k < pages.count; k++)
        read_page(&reading, pages.items[k], read_text(source_path(pages.items[k])));
    read_page(&reading, "rnnscope.1", man_page_examples());
    strings_free(&pages);
    print_message("%zu commands run whole, %zu shortened, and %zu prompt scripts\n", reading.whole, reading.shortened,
                  reading.scripts);
    if (reading.faults.length)
        test_fail(__FILE__, __LINE__, "%sA file of the reader's needs a row in tests/support/stand_ins.c.",
                  kept(text_take(&reading.faults)));
    REQUIRE(reading.whole && reading.shortened && reading.scripts);
}

TEST(wrong_examples_are_caught) {
    static const char *const wrong[][2] = {
        {"```sh\nrnnscope predict model.h5 \\\n    test.npz --jsno # a comment\n```", "no option '--jsno'"},
        {"```sh\nbuild/rnnscope prdict model.h5 test.npz\n```", "prdict"},
        {"```sh\n$ rnnscope fuzz --sample digits --tests many\n```", "--tests takes"},
        {"```sh\nrnnscope --sample latch\n```\n```prompt\ngoto 3\nunit 40\n```", "--sample latch -e"},
    };
    for (size_t k = 0; k < COUNT_OF(wrong); k++) {
        Reading reading = {0};
        read_page(&reading, "wrong", wrong[k][0]);
        REQUIRE_CONTAINS(kept(text_take(&reading.faults)), wrong[k][1]);
    }
}

// As GitHub and its kin name a heading.
static bool has_heading(const char *path, const char *anchor) {
    bool found = false;
    for (const char *at = read_text(path); !found && (at = strstr(at, "# "));) {
        Text name = {0};
        for (at += 2; *at && *at != '\n'; at++)
            if (isalnum((unsigned char)*at) || strchr(" -_", *at))
                text_add(&name, "%c", *at == ' ' ? '-' : tolower((unsigned char)*at));
        found = string_equal(text_string(&name), anchor);
        text_free(&name);
    }
    return found;
}

static bool link_resolves(const char *page, const char *link) {
    const char *anchor = strchr(link, '#'), *file = kept(string_format("%.*s", (int)strcspn(link, "#"), link));
    const char *path = *file ? kept(path_beside(page, file)) : page;
    return file_exists(path) && (!anchor || has_heading(path, anchor + 1));
}

TEST(links_resolve) {
    Strings pages = manual_pages();
    Text broken = {0};
    size_t links = 0;
    for (size_t k = 0; k < pages.count; k++) {
        const char *page = source_path(pages.items[k]);
        for (const char *at = read_text(page); (at = strstr(at, "]("));) {
            at += 2;
            const char *link = kept(string_format("%.*s", (int)strcspn(at, ")"), at));
            links++;
            if (!strstr(link, "://") && !link_resolves(page, link))
                text_add(&broken, "%s: nothing is at %s\n", pages.items[k], link);
        }
    }
    strings_free(&pages);
    if (broken.length)
        test_fail(__FILE__, __LINE__, "%s", kept(text_take(&broken)));
    REQUIRE(links);
    REQUIRE(!link_resolves(source_path("README.md"), "docs/absent.md"));
    REQUIRE(!link_resolves(source_path("README.md"), "#absent"));
}

// The examples run in other folders.
static void make_absolute(const char *variable, const char *fallback) {
    const char *path = getenv(variable);
    setenv(variable, kept(path_absolute(path ? path : fallback)), 1);
}

int main(void) {
    make_absolute("RNNSCOPE_PROGRAM", "build/rnnscope");
    make_absolute("RNNSCOPE_SOURCE", ".");
    make_absolute("RNNSCOPE_DATA", ".");
    const struct CMUnitTest tests[] = {CASE(examples_run), CASE(wrong_examples_are_caught), CASE(links_resolve)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
