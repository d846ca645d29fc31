#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): for MAP_ANONYMOUS
#include "rnnscope/base/mapping.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// Entries are used again and never freed, so that the signal handler can walk them without the lock.
typedef struct Mapping {
    struct Mapping *next;
    _Atomic(void *) bytes; // NULL while the entry is free
    _Atomic size_t size;
    _Atomic bool faulted;
    bool forgotten;
    int descriptor;
    FileStamp stamp;
    char *path;
} Mapping;

static _Atomic(Mapping *) mappings;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *changed_path; // of the first that was found changed
static struct sigaction other_action;

static FileStamp stamp_of(const struct stat *status) {
    return (FileStamp){status->st_dev, status->st_ino, (uint64_t)status->st_size, status->st_mtim.tv_sec,
                       status->st_mtim.tv_nsec};
}

FileStamp file_stamp(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? stamp_of(&status) : (FileStamp){0};
}

bool stamps_equal(FileStamp a, FileStamp b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

// Puts zeros in the place of the whole file, and the read that faulted runs again.
static void on_fault(int number, siginfo_t *info, void *context) {
    (void)context;
    int saved = errno;
    for (Mapping *mapping = info->si_code > 0 ? mappings : NULL; mapping; mapping = mapping->next) {
        void *bytes = mapping->bytes;
        if (!bytes || (uintptr_t)info->si_addr - (uintptr_t)bytes >= mapping->size)
            continue;
        mapping->faulted = true;
        if (mmap(bytes, mapping->size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
            break;
        errno = saved;
        return;
    }
    sigaction(number, &other_action, NULL);
    raise(number);
}

void mappings_catch_faults(void) {
    struct sigaction before;
    pthread_mutex_lock(&lock);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, &before);
    if (before.sa_sigaction != on_fault)
        other_action = before;
    pthread_mutex_unlock(&lock);
}

static void add_mapping(void *bytes, int descriptor, FileStamp stamp, const char *path) {
    mappings_catch_faults();
    pthread_mutex_lock(&lock);
    Mapping *mapping = mappings;
    while (mapping && mapping->bytes)
        mapping = mapping->next;
    if (!mapping) {
        mapping = NEW(Mapping, 1);
        mapping->next = mappings;
        mappings = mapping;
    }
    mapping->faulted = mapping->forgotten = false;
    mapping->descriptor = descriptor;
    mapping->stamp = stamp;
    string_replace(&mapping->path, path);
    mapping->size = stamp.size;
    mapping->bytes = bytes;
    pthread_mutex_unlock(&lock);
}

const void *mapping_open(const char *path, size_t *size, Error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // opening a pipe would wait
    if (descriptor < 0) {
        FAIL(error, "%s: %s", path, errno == ENOENT ? "no such file; check the path" : strerror(errno));
        return NULL;
    }
    struct stat status;
    void *bytes = MAP_FAILED;
    if (fstat(descriptor, &status) != 0)
        FAIL(error, "%s: %s", path, strerror(errno));
    else if (!S_ISREG(status.st_mode))
        FAIL(error, "%s: is %s; name a file", path, S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    else if (status.st_size == 0)
        FAIL(error, "%s: the file is empty; save or copy it again", path);
    else if ((bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)) == MAP_FAILED)
        FAIL(error, "%s: cannot be read: %s", path, strerror(errno));
    if (bytes == MAP_FAILED) {
        close(descriptor);
        return NULL;
    }
    add_mapping(bytes, descriptor, stamp_of(&status), path);
    *size = (size_t)status.st_size;
    return bytes;
}

// A write sets the file's time before its bytes, so a look after reading misses none.
static bool note_change(const Mapping *mapping) {
    struct stat status;
    bool changed = mapping->bytes && !mapping->forgotten &&
                   (mapping->faulted || fstat(mapping->descriptor, &status) != 0 ||
                    !stamps_equal(mapping->stamp, stamp_of(&status)));
    if (changed && !changed_path)
        changed_path = string_copy(mapping->path);
    return changed;
}

void mapping_close(const void *bytes) {
    pthread_mutex_lock(&lock);
    Mapping *mapping = mappings;
    while (mapping->bytes != bytes)
        mapping = mapping->next;
    note_change(mapping);
    mapping->bytes = NULL;
    munmap((void *)bytes, mapping->size);
    close(mapping->descriptor);
    pthread_mutex_unlock(&lock);
}

bool mappings_check(Error *error) {
    pthread_mutex_lock(&lock);
    for (const Mapping *mapping = mappings; mapping; mapping = mapping->next)
        note_change(mapping);
    bool ok = !changed_path ||
              FAIL(error, "%s: changed while it was in use; try again when it has been written", changed_path);
    pthread_mutex_unlock(&lock);
    return ok;
}

void mappings_forget_changes(void) {
    pthread_mutex_lock(&lock);
    for (Mapping *mapping = mappings; mapping; mapping = mapping->next)
        mapping->forgotten |= note_change(mapping);
    string_replace(&changed_path, NULL);
    pthread_mutex_unlock(&lock);
}
