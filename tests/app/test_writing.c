// A full disk, a read-only place, a closed pipe, a lost terminal or a kill leaves no part of a file, and loses no
// label.
#include "app/command.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LABELS "# rnnscope-labels: 1\n# 0 is minus\n# 1 is plus\ninput,label\n"

enum { NOBODY = 65534 };

static bool links_fail;
static int signal_at_link;

// Takes the C library's place, to act in the middle of a commit.
int linkat(int fromfd, const char *from, int tofd, const char *to, int flags) {
    if (links_fail) {
        errno = EXDEV;
        return -1;
    }
    int result = (int)syscall(SYS_linkat, fromfd, from, tofd, to, flags);
    if (signal_at_link)
        kill(getpid(), signal_at_link);
    return result;
}

// A fresh folder that holds one file, which says "old".
static const char *old_file(const char *name) {
    static int folders;
    return scratch_text(phrase("%d/%s", ++folders, name).text, "old");
}

static const char *beside(const char *path, const char *name) {
    return kept(path_beside(path, name));
}

static size_t files_beside(const char *path) {
    DIR *folder = opendir(beside(path, "."));
    REQUIRE(folder);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += choice_index(".|..", entry->d_name) == NOT_FOUND;
    closedir(folder);
    return count;
}

static void require_untouched(const char *path) {
    assert_string_equal(read_text(path), "old");
    assert_int_equal(files_beside(path), 1);
}

// As on a disk with that many bytes free for each file. Programs started meanwhile inherit it.
static void limit_files(rlim_t bytes) {
    struct rlimit limit;
    REQUIRE(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &limit) == 0);
    limit.rlim_cur = MIN(bytes, limit.rlim_max);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

static int status_of(pid_t child) {
    int status = 0;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

TEST(a_full_disk_leaves_the_old_file) {
    static const char *const writers[][2] = {
        {"predict", "a.npy"},
        {"predict", "a.csv"},
        {"trace", "a.npz"},
        {"trace", "a.csv"},
        {"find", "a.csv"},
        {"mutate", "a.npz"},
        {"cover", "a.svg"},
        {"rank --method gini", "a.csv"},
        {"estimate --budget 150", "a.csv"},
        {"explain --index 1", "a.md"},
        {"explain --index 1", "a.json"},
        {"render", "a.svg"},
        {"train --epochs 1", "a.safetensors"},
    };
    for (size_t k = 0; k < COUNT_OF(writers); k++) {
        const char *path = old_file(writers[k][1]);
        limit_files(300);
        Outcome outcome = run_program("%s --sample latch --out '%s'", writers[k][0], path);
        limit_files(RLIM_INFINITY);
        REQUIRE_REFUSAL(outcome, STATUS_FAILED, "cannot be written: File too large");
        require_untouched(path);
    }
}

TEST(files_that_belong_together_are_written_together) {
    const char *model = old_file("m.safetensors"), *report = old_file("r-case.json");
    REQUIRE(mkdir(beside(model, "m.vocab.txt"), 0777) == 0 && mkdir(beside(report, "r-map.svg"), 0777) == 0);
    REQUIRE_REFUSAL(run_program("train '%s' --labels y --length 2 --layers embedding:2,gru:2,dense:1 --out '%s'",
                                scratch_text("texts.csv", "text,y\nfine film,1\ndull film,0\n"), model),
                    STATUS_FAILED, "m.vocab.txt");
    REQUIRE_REFUSAL(run_program("explain --sample latch --index 1 --out '%s'", beside(report, "r.md")), STATUS_FAILED,
                    "r-map.svg");
    REQUIRE(rmdir(beside(model, "m.vocab.txt")) == 0 && rmdir(beside(report, "r-map.svg")) == 0);
    require_untouched(model);
    require_untouched(report);
}

TEST(a_kill_while_writing_leaves_nothing) {
    const char *path = old_file("a");
    pid_t child = fork();
    if (child == 0) {
        Output output;
        if (output_open(&output, path, &(Error){0}) && fputs("new", output.stream) >= 0 && fflush(output.stream) == 0)
            raise(SIGKILL);
        _exit(0);
    }
    assert_int_equal(status_of(child), 128 + SIGKILL);
    require_untouched(path);
}

TEST(a_signal_waits_for_the_commit) {
    static const int signals[] = {SIGTERM, SIGHUP, SIGINT};
    for (size_t k = 0; k < COUNT_OF(signals); k++) {
        const char *first = old_file("a"), *second = beside(first, "b");
        pid_t child = fork();
        if (child == 0) {
            Error error;
            signal(signal_at_link = signals[k], SIG_DFL);
            output_group_begin();
            _exit(
                output_group_end(file_write(first, "new", 3, &error) && file_write(second, "new", 3, &error), &error));
        }
        assert_int_equal(status_of(child), 128 + signals[k]);
        REQUIRE(string_equal(read_text(first), "new") && string_equal(read_text(second), "new"));
        assert_int_equal(files_beside(first), 2);
    }
}

TEST(contents_and_mode_survive_with_or_without_links) {
    const char *text = kept(string_format("%200000s", "the end"));
    for (int k = 0; k < 2; k++) {
        const char *path = old_file("a");
        struct stat status;
        Error error;
        REQUIRE(chmod(path, 0626) == 0);
        links_fail = k;
        bool ok = file_write(path, text, strlen(text), &error);
        links_fail = false;
        REQUIRE_OK(ok, error);
        REQUIRE(string_equal(read_text(path), text) && files_beside(path) == 1);
        REQUIRE(stat(path, &status) == 0 && (status.st_mode & 0777) == 0626);
    }
}

TEST(a_read_only_folder_or_file_is_refused) {
    static const mode_t modes[][2] = {{0555, 0666}, {0777, 0444}};
    for (size_t k = 0; k < COUNT_OF(modes); k++) {
        const char *path = old_file("a"), *folder = beside(path, ".");
        REQUIRE(chmod(path, modes[k][1]) == 0 && chmod(folder, modes[k][0]) == 0);
        pid_t child = fork();
        if (child == 0) {
            Error error;
            if (chdir(folder) != 0 || (getuid() == 0 && setuid(NOBODY) != 0)) // root may write anywhere
                _exit(2);
            _exit(!file_write("a", "new", 3, &error) && strstr(error.message, "a: cannot be written: Permission"));
        }
        int status = status_of(child);
        REQUIRE(chmod(folder, 0700) == 0);
        if (status == 2)
            skip();
        assert_int_equal(status, 1);
        require_untouched(path);
    }
}

// Starts the program on these descriptors. With -1 for `err`, its errors go to the scratch file "errors".
static pid_t start_on(int in, int out, int err, const char *line) {
    const char *program = getenv("RNNSCOPE_PROGRAM"), *errors = scratch_path("errors");
    setenv("XDG_STATE_HOME", scratch_path("state"), 1);
    setenv("XDG_CONFIG_HOME", scratch_path("config"), 1);
    setenv("TERM", "xterm", 1);
    pid_t child = fork();
    if (child != 0)
        return child;
    Strings words = split_words(string_format("'%s' %s", program ? program : "build/rnnscope", line));
    APPEND(words.items, words.count, NULL);
    dup2(in, STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(err >= 0 ? err : creat(errors, 0600), STDERR_FILENO);
    signal(SIGPIPE, SIG_DFL);
    execv(words.items[0], words.items);
    _exit(127);
}

TEST(a_full_or_closed_standard_output_is_a_failure) {
    static const char *const lines[] = {"predict --sample latch", "cover --sample latch --fail-under 1", "--roff"};
    int full = open("/dev/full", O_WRONLY), ends[2];
    REQUIRE(full >= 0 && pipe(ends) == 0 && close(ends[0]) == 0);
    for (size_t k = 0; k < COUNT_OF(lines); k++) {
        assert_int_equal(status_of(start_on(STDIN_FILENO, full, -1, lines[k])), STATUS_FAILED);
        REQUIRE_CONTAINS(read_text(scratch_path("errors")), "standard output: cannot be written: No space left");
    }
    const char *path = old_file("a.csv"), *line = kept(string_format("predict --sample latch --out '%s'", path));
    assert_int_equal(status_of(start_on(STDIN_FILENO, ends[1], -1, line)), 128 + SIGPIPE);
    REQUIRE_CONTAINS(read_text(path), "\n199,");
    close(full);
    close(ends[1]);
}

// It is nobody's controlling terminal, so closing it sends no SIGHUP.
static int open_terminal(int *device) {
    int keyboard = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    REQUIRE(keyboard >= 0 && grantpt(keyboard) == 0 && unlockpt(keyboard) == 0);
    REQUIRE((*device = open(ptsname(keyboard), O_RDWR | O_NOCTTY | O_CLOEXEC)) >= 0);
    return keyboard;
}

// False when the program ends first.
static bool read_until(int terminal, const char *word) {
    Text seen = {0};
    char bytes[4096];
    for (ssize_t size; !strstr(text_string(&seen), word) && (size = read(terminal, bytes, sizeof bytes)) > 0;)
        text_add_bytes(&seen, bytes, (size_t)size);
    return strstr(kept(text_take(&seen)), word);
}

static const char *label_first_input(const char *path) {
    return kept(string_format("--sample latch -e \"labels '%s'; label plus\"", path));
}

TEST(a_lost_terminal_ends_the_explorer_with_its_labels_saved) {
    int device, terminal = open_terminal(&device);
    pid_t child = start_on(device, device, -1, label_first_input(scratch_path("lost.csv")));
    close(device);
    REQUIRE(read_until(terminal, "help"));
    close(terminal);
    assert_int_equal(status_of(child), STATUS_FAILED);
    REQUIRE_CONTAINS(read_text(scratch_path("errors")), "the terminal was lost");
    assert_string_equal(read_text(scratch_path("lost.csv")), LABELS "0,1\n");
}

TEST(labels_that_no_disk_takes_are_spelled_out_at_the_end) {
    int device, terminal = open_terminal(&device);
    const char *line = label_first_input(scratch_path("nowhere.csv"));
    limit_files(0);
    pid_t child = start_on(device, device, device, line);
    limit_files(RLIM_INFINITY);
    close(device);
    REQUIRE(read_until(terminal, "help") && write(terminal, "qq", 2) == 2);
    REQUIRE(read_until(terminal, "No file holds 1 label, here as input,label: 0,1"));
    assert_int_equal(status_of(child), STATUS_FAILED);
    close(terminal);
}

TEST(labels_in_no_file_are_not_dropped) {
    static const char *const drops[] = {"label plus", "quit", "open sensor", "lesson 1"};
    const char *path = scratch_text("held.csv", LABELS), *messages[COUNT_OF(drops)];
    Explorer *explorer = open_explorer("--sample latch");
    enter(explorer, kept(string_format("labels '%s'", path)));
    limit_files(0);
    for (size_t k = 0; k < COUNT_OF(drops); k++)
        messages[k] = refuse(explorer, drops[k]);
    limit_files(RLIM_INFINITY);
    for (size_t k = 0; k < COUNT_OF(drops); k++)
        REQUIRE_CONTAINS(messages[k], k ? "1 label would be lost" : "The labels are held");
    enter(explorer, "open sensor");
    assert_string_equal(read_text(path), LABELS "0,1\n");
}

TEST(two_programs_labelling_one_file_keep_each_others_labels) {
    enum { EACH = 40 };
    const char *path = scratch_path("both.csv");
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    pid_t children[2];
    for (int k = 0; k < 2; k++) {
        Text script = {0};
        for (int input = k; input < 2 * EACH; input += 2)
            text_add(&script, "; input %d; label plus", input);
        children[k] = start_on(nowhere, nowhere, -1,
                               kept(string_format("render --sample latch -e \"labels '%s'%s\"", path, script.bytes)));
        text_free(&script);
    }
    close(nowhere);
    REQUIRE(status_of(children[0]) == STATUS_DONE && status_of(children[1]) == STATUS_DONE);
    const char *labels = read_text(path);
    for (int input = 0; input < 2 * EACH; input++)
        REQUIRE_CONTAINS(labels, phrase("\n%d,1\n", input).text);
}

TEST(a_copy_of_the_labels_goes_where_there_is_room) {
    const char *path = scratch_text("gone/labels.csv", LABELS), *neighbour = old_file("a");
    Explorer *explorer = open_explorer("--sample latch");
    setenv("XDG_STATE_HOME", neighbour, 1); // a file, so nothing can go under it
    setenv("TMPDIR", beside(neighbour, "."), 1);
    enter(explorer, kept(string_format("labels '%s'", path)));
    REQUIRE(unlink(path) == 0 && rmdir(scratch_path("gone")) == 0);
    refuse(explorer, "label plus");
    const char *copy = strstr(refuse(explorer, "input 1; label minus"), "a copy is in ");
    REQUIRE(copy && files_beside(neighbour) == 2);
    assert_string_equal(read_text(copy + strlen("a copy is in ")), LABELS "0,1\n1,0\n");
    REQUIRE(mkdir(scratch_path("gone"), 0777) == 0);
    enter(explorer, "quit");
    assert_string_equal(read_text(path), LABELS "0,1\n1,0\n");
    require_untouched(neighbour);
}

TEST(ctrl_c_in_mutate_leaves_a_whole_suite_of_the_first_tests) {
    enum { ALL = 200 * 5000 };
    const char *path = old_file("a.npz");
    int device, terminal = open_terminal(&device), out = creat(scratch_path("result"), 0600);
    pid_t child = start_on(device, out, device,
                           kept(string_format("mutate --sample latch --op noise,noise,noise,noise --count 5000 "
                                              "--threads 1 --json --out '%s'",
                                              path)));
    close(device);
    close(out);
    if (read_until(terminal, "mutating"))
        kill(child, SIGINT);
    assert_int_equal(status_of(child), STATUS_DONE);
    close(terminal);
    size_t rows = 0;
    read_floats(path, "seed", &rows);
    REQUIRE_CONTAINS(read_text(scratch_path("result")), phrase("\"count\":%zu,", rows).text);
    REQUIRE_CONTAINS(read_text(scratch_path("result")), rows < ALL ? "\"partial\":true" : "\"partial\":false");
    assert_int_equal(files_beside(path), 1);
}

RUN_TESTS(CASE(a_full_disk_leaves_the_old_file), CASE(files_that_belong_together_are_written_together),
          CASE(a_kill_while_writing_leaves_nothing), CASE(a_signal_waits_for_the_commit),
          CASE(contents_and_mode_survive_with_or_without_links), CASE(a_read_only_folder_or_file_is_refused),
          CASE(a_full_or_closed_standard_output_is_a_failure),
          CASE(a_lost_terminal_ends_the_explorer_with_its_labels_saved),
          CASE(labels_that_no_disk_takes_are_spelled_out_at_the_end), CASE(labels_in_no_file_are_not_dropped),
          CASE(two_programs_labelling_one_file_keep_each_others_labels),
          CASE(a_copy_of_the_labels_goes_where_there_is_room),
          CASE(ctrl_c_in_mutate_leaves_a_whole_suite_of_the_first_tests))
