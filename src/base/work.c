#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): for sched_getaffinity
#include "rnnscope/base/work.h"

#include "rnnscope/base/mapping.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/text.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// Work on a file that has changed will be thrown away, so it need not go on.
static void cancel_if_files_changed(Progress *progress) {
    enum { LOOKS_A_SECOND = 4 };
    static _Atomic long last_tick;
    long tick = (long)(clock_seconds() * LOOKS_A_SECOND);
    if (last_tick != tick && atomic_exchange(&last_tick, tick) != tick) {
        Error error;
        if (!mappings_check(&error))
            progress->cancelled = true;
    }
}

void progress_begin(Progress *progress, const char *stage, size_t total) {
    if (!progress)
        return;
    progress->done = 0;
    progress->total = total;
    progress->stage = stage;
    progress_advance(progress, 0);
}

void progress_advance(Progress *progress, size_t amount) {
    if (!progress)
        return;
    progress->done += amount;
    cancel_if_files_changed(progress);
    if (progress->changed)
        progress->changed(progress);
}

bool progress_cancelled(const Progress *progress) {
    return progress && progress->cancelled;
}

// Adds the words of a file's first line. The kernel's files have no size, so they cannot be mapped.
static void add_words(Strings *words, const char *folder, const char *name) {
    char *path = string_format("%s/%s", folder, name), line[64];
    FILE *file = fopen(path, "re");
    Strings found = strings_split(file && fgets(line, sizeof line, file) ? line : "", ' ');
    strings_add_all(words, &found);
    strings_free(&found);
    if (file)
        fclose(file);
    free(path);
}

// Version 2 has the quota and the period in one file, and version 1 in two. No quota is "max" or -1.
static size_t folder_quota(const char *folder) {
    Strings words = {0};
    add_words(&words, folder, "cpu.max");
    add_words(&words, folder, "cpu.cfs_quota_us");
    add_words(&words, folder, "cpu.cfs_period_us");
    size_t quota = 0, period = 0;
    bool limited = words.count == 2 && parse_size(words.items[0], &quota) && parse_size(words.items[1], &period);
    strings_free(&words);
    return limited && quota && period ? divide_up(quota, period) : SIZE_MAX;
}

// Each group above ours limits us too. A container may see its own group at the top, whatever /proc calls it.
static size_t group_quota(const char *root, const char *hierarchy, char *group) {
    size_t least = SIZE_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char *folder = string_format("%s/sys/fs/cgroup%s%s", root, hierarchy, group);
        size_t quota = folder_quota(folder);
        least = MIN(least, quota);
        free(folder);
    }
    return least;
}

size_t processor_quota(const char *root) {
    char *path = string_format("%s/proc/self/cgroup", root), line[4096];
    FILE *file = fopen(path, "re");
    size_t least = SIZE_MAX;
    // Each line is NUMBER:CONTROLLERS:GROUP, and version 2 names no controllers.
    while (file && fgets(line, sizeof line, file)) {
        char *names = strchr(line, ':'), *group = names ? strchr(names + 1, ':') : NULL;
        if (!group)
            continue;
        *group = '\0';
        Strings controllers = strings_split(names + 1, ',');
        if (!controllers.count || strings_find(&controllers, "cpu") != NOT_FOUND) {
            size_t quota = group_quota(root, controllers.count ? "/cpu" : "", string_trim(group + 1));
            least = MIN(least, quota);
        }
        strings_free(&controllers);
    }
    if (file)
        fclose(file);
    free(path);
    return least;
}

size_t processor_count(void) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef CPU_COUNT
    cpu_set_t allowed;
    count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : count;
#endif
    size_t quota = processor_quota("");
    return count > 0 ? MIN((size_t)count, quota) : 1;
}

typedef struct {
    void (*task)(void *context, size_t item, size_t worker);
    void *context;
    const Progress *progress;
    size_t count;
    _Atomic size_t next_item, next_worker;
} Queue;

static void *run_queue(void *argument) {
    Queue *queue = argument;
    size_t worker = queue->next_worker++;
    while (!progress_cancelled(queue->progress)) {
        size_t item = queue->next_item++;
        if (item >= queue->count)
            break;
        queue->task(queue->context, item, worker);
    }
    return NULL;
}

size_t parallel_for(Workers workers, size_t count, void (*task)(void *context, size_t item, size_t worker),
                    void *context) {
    Queue queue = {.task = task, .context = context, .progress = workers.progress, .count = count};
    size_t wanted = MIN(workers.threads, count), started = 0;
    pthread_t *threads = NEW(pthread_t, wanted);
    // The caller is a worker too, so the work gets done even if no thread starts.
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, run_queue, &queue) == 0)
        started++;
    run_queue(&queue);
    for (size_t k = 0; k < started; k++)
        pthread_join(threads[k], NULL);
    free(threads);
    size_t taken = queue.next_item;
    return MIN(taken, count);
}

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
