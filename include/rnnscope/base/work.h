// Worker threads, and the handle through which long work shows its progress and is cancelled.
#pragma once

#include "rnnscope/base/error.h"

#include <stddef.h>

// Any function takes NULL for "nobody is watching".
typedef struct Progress {
    _Atomic size_t done, total;
    _Atomic(const char *) stage; // a string literal
    _Atomic bool cancelled;
    // Called from any worker after each advance.
    void (*changed)(struct Progress *progress);
    void *context;
} Progress;

void progress_begin(Progress *progress, const char *stage, size_t total);
void progress_advance(Progress *progress, size_t amount);
bool progress_cancelled(const Progress *progress);

// What every method is told about how to run.
typedef struct {
    size_t threads;
    Progress *progress;
} Workers;

// How many this process can keep busy: those that it may run on, within the quota of its control group.
size_t processor_count(void);
// That quota, rounded up, from /proc and /sys under `root`; SIZE_MAX when there is none.
size_t processor_quota(const char *root);

// Calls task(context, item, worker) for each item below `count`, with worker < threads. Items start in index order and
// a started item always ends, so the result, fewer than `count` only after a cancellation, is how long a prefix is
// done.
size_t parallel_for(Workers workers, size_t count, void (*task)(void *context, size_t item, size_t worker),
                    void *context);

// Seconds on a clock that never goes back.
double clock_seconds(void);
