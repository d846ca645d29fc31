#include "rnnscope/base/work.h"

#include "rnnscope/base/memory.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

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
    if (progress->changed)
        progress->changed(progress);
}

bool progress_cancelled(const Progress *progress) {
    return progress && progress->cancelled;
}

size_t processor_count(void) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (size_t)count : 1;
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
