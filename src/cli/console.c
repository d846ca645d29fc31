#include "cli/console.h"

#include "rnnscope/base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

void console_say(const char *prefix, const char *message) {
    Text safe = {0};
    text_add_escaped(&safe, message);
    fprintf(stderr, "%s: %s\n", prefix, text_string(&safe));
    text_free(&safe);
}

void console_report(const Report *report, bool as_json) {
    char *json = as_json ? cJSON_PrintUnformatted(report->json) : NULL;
    if (json)
        puts(json);
    free(json);
    for (size_t k = 0; !as_json && k < report->lines.count; k++)
        puts(report->lines.items[k]);
    fflush(stdout);
    for (size_t k = 0; k < report->notes.count; k++)
        console_say(string_starts(report->notes.items[k], "warning: ") ? "rnnscope" : "note", report->notes.items[k]);
}

void console_json_error(const Error *error) {
    Report report = report_new();
    cJSON *entry = cJSON_AddObjectToObject(report.json, "error");
    Text safe = {0};
    text_add_escaped(&safe, error->message);
    cJSON_AddStringToObject(entry, "message", text_string(&safe));
    cJSON_AddNumberToObject(entry, "status", error->status);
    console_report(&report, true);
    text_free(&safe);
    report_free(&report);
}

static Progress progress;
static pthread_mutex_t bar_lock = PTHREAD_MUTEX_INITIALIZER;
static double next_draw;
static bool drawn;

static void draw_bar(Progress *shown_progress) {
    enum { WIDTH = 30 };
    static const char full[] = "==============================";
    if (pthread_mutex_trylock(&bar_lock) != 0)
        return;
    size_t done = shown_progress->done, total = shown_progress->total;
    const char *stage = shown_progress->stage;
    if (stage && total && clock_seconds() >= next_draw) {
        done = MIN(done, total);
        fprintf(stderr, "\r%s [%-*.*s] %3zu%%\033[K", stage, WIDTH, (int)(done * WIDTH / total), full,
                done * 100 / total);
        next_draw = clock_seconds() + 0.1;
        drawn = true;
    }
    pthread_mutex_unlock(&bar_lock);
}

// Work that has begun no stage, such as render's, would never look at the flag.
static void cancel(int signal_number) {
    progress.cancelled = true;
    if (!progress.stage)
        raise(signal_number); // the handler has been reset
}

Progress *console_progress(void) {
    struct sigaction action = {.sa_handler = cancel, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &action, NULL);
    progress.changed = isatty(STDERR_FILENO) ? draw_bar : NULL;
    next_draw = clock_seconds() + 0.3; // quick work needs no bar
    return &progress;
}

void console_end_progress(void) {
    if (drawn)
        fputs("\r\033[K", stderr);
    drawn = false;
}
