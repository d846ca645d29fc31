// A file has no name while it is written, so no kind of death leaves a part of it behind. When it is whole it gets a
// temporary name, and at once its real one.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): for O_TMPFILE
#include "rnnscope/base/file.h"
#include "rnnscope/base/mapping.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static struct sigaction usual_actions[COUNT_OF(ending_signals)];
static _Atomic bool arrived[COUNT_OF(ending_signals)];
static pthread_mutex_t holding = PTHREAD_MUTEX_INITIALIZER;

static void note_signal(int number) {
    for (size_t k = 0; k < COUNT_OF(ending_signals); k++)
        if (ending_signals[k] == number)
            arrived[k] = true;
}

// By a handler, because a mask would only send the signal to another thread.
static void hold_signals(void) {
    pthread_mutex_lock(&holding);
    for (size_t k = 0; k < COUNT_OF(ending_signals); k++)
        sigaction(ending_signals[k], &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART},
                  &usual_actions[k]);
}

static void release_signals(void) {
    for (size_t k = 0; k < COUNT_OF(ending_signals); k++) {
        sigaction(ending_signals[k], &usual_actions[k], NULL);
        if (arrived[k]) {
            arrived[k] = false;
            raise(ending_signals[k]);
        }
    }
    pthread_mutex_unlock(&holding);
}

static bool cannot_write(const char *path, int cause, Error *error) {
    return FAIL(error, "%s: cannot be written: %s; choose another place", path, strerror(cause));
}

// Calls `create` with names beside `path` until one is free. NULL when it fails for another reason, which is in errno.
static char *claim_name(const char *path, int (*create)(const char *name, void *context), void *context) {
    static _Atomic unsigned serial;
    for (;;) {
        char *name = path_beside(path, phrase(".rnnscope-%ld-%u.tmp", (long)getpid(), serial++).text);
        if (create(name, context) >= 0)
            return name;
        int cause = errno;
        free(name);
        errno = cause;
        if (cause != EEXIST)
            return NULL;
    }
}

static int create_empty(const char *name, void *descriptor) {
    return *(int *)descriptor = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static int create_link(const char *name, void *stream) {
    return linkat(AT_FDCWD, phrase("/proc/self/fd/%d", fileno(stream)).text, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

static int open_nameless(const char *path) {
    int descriptor = -1;
#ifdef O_TMPFILE
    char *folder = path_beside(path, ".");
    descriptor = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
    free(folder);
    if (descriptor >= 0)
        return descriptor;
#endif
    hold_signals();
    char *name = claim_name(path, create_empty, &descriptor);
    int cause = errno;
    if (name)
        unlink(name);
    free(name);
    release_signals();
    errno = cause;
    return descriptor;
}

bool output_open(Output *output, const char *path, Error *error) {
    *output = (Output){0};
    struct stat old;
    bool replaces = stat(path, &old) == 0;
    if (!replaces && errno != ENOENT)
        return cannot_write(path, errno, error);
    if (replaces && !S_ISREG(old.st_mode))
        return FAIL(error, "%s: is not a file; choose another name", path);
    // A rename asks only the folder's permission.
    if (replaces && access(path, W_OK) != 0)
        return cannot_write(path, errno, error);
    // Through a link, so that the rename replaces the file and not the link.
    char *target = replaces ? realpath(path, NULL) : NULL;
    output->path = target ? target : string_copy(path);
    int descriptor = open_nameless(output->path);
    if (descriptor >= 0 && (output->stream = fdopen(descriptor, "w+b"))) {
        if (replaces)
            fchmod(descriptor, old.st_mode & 0777);
        return true;
    }
    cannot_write(path, errno, error);
    if (descriptor >= 0)
        close(descriptor);
    output_abandon(output);
    return false;
}

void output_abandon(Output *output) {
    if (output->stream)
        fclose(output->stream);
    free(output->path);
    *output = (Output){0};
}

int stream_failure(FILE *stream) {
    if (fflush(stream) == 0 && !ferror(stream))
        return 0;
    // errno may be about something else by now, so fail once more.
    return fputc('\n', stream) == EOF || fflush(stream) != 0 ? errno : EIO;
}

// These three give 0, or an errno.
static int sync_stream(FILE *stream) {
    int cause = stream_failure(stream);
    return cause ? cause : fsync(fileno(stream)) == 0 ? 0 : errno;
}

static int copy_into(int descriptor, FILE *source) {
    FILE *copy = fdopen(descriptor, "wb");
    if (!copy) {
        close(descriptor);
        return ENOMEM;
    }
    struct stat status;
    if (fstat(fileno(source), &status) == 0)
        fchmod(descriptor, status.st_mode & 0777);
    char block[1 << 16];
    rewind(source);
    for (size_t size; (size = fread(block, 1, sizeof block, source)) && fwrite(block, 1, size, copy) == size;)
        continue;
    int cause = ferror(source) ? EIO : sync_stream(copy);
    return fclose(copy) != 0 && !cause ? errno : cause;
}

// Where the system cannot link a nameless file, as on NFS, the name goes to a copy.
static int name_for_now(const Output *output, char **name) {
    int descriptor = -1;
    if ((*name = claim_name(output->path, create_link, output->stream)))
        return 0;
    *name = claim_name(output->path, create_empty, &descriptor);
    return *name ? copy_into(descriptor, output->stream) : errno;
}

// Every file takes each step before any takes the next, so whatever needs room fails before anything is replaced.
static bool publish(Output *outputs, size_t count, Error *error) {
    if (!mappings_check(error)) // or it could hold a mixture of old and new values
        return false;
    char **names = NEW(char *, count);
    int cause = 0;
    size_t at = 0;
    hold_signals();
    for (size_t k = 0; !cause && k < count; k++)
        cause = sync_stream(outputs[at = k].stream);
    for (size_t k = 0; !cause && k < count; k++)
        cause = name_for_now(&outputs[at = k], &names[k]);
    for (size_t k = 0; !cause && k < count; k++)
        cause = rename(names[k], outputs[at = k].path) == 0 ? 0 : errno;
    for (size_t k = 0; k < count; k++) {
        if (cause && names[k])
            unlink(names[k]);
        free(names[k]);
    }
    release_signals();
    free(names);
    return !cause || cannot_write(outputs[at].path, cause, error);
}

static _Thread_local struct {
    bool is_open;
    Output *outputs;
    size_t count;
} group;

bool output_commit(Output *output, Error *error) {
    if (group.is_open) {
        APPEND(group.outputs, group.count, *output);
        *output = (Output){0};
        return true;
    }
    bool ok = publish(output, 1, error);
    output_abandon(output);
    return ok;
}

void output_group_begin(void) {
    group.is_open = true;
}

bool output_group_end(bool ok, Error *error) {
    ok = ok && publish(group.outputs, group.count, error);
    while (group.count)
        output_abandon(&group.outputs[--group.count]);
    free(group.outputs);
    group.outputs = NULL;
    group.is_open = false;
    return ok;
}

bool file_write(const char *path, const void *bytes, size_t size, Error *error) {
    Output output;
    if (!output_open(&output, path, error))
        return false;
    fwrite(bytes, 1, size, output.stream);
    return output_commit(&output, error);
}

bool file_check_writable(const char *path, Error *error) {
    Output output;
    bool ok = output_open(&output, path, error);
    output_abandon(&output);
    return ok;
}

// The folder, because replacing a file leaves a lock on it behind.
int folder_lock(const char *path) {
    enum { TRIES = 2000, PAUSE_NANOSECONDS = 1000000 };
    char *target = realpath(path, NULL), *folder = path_beside(target ? target : path, ".");
    int lock = open(folder, O_RDONLY | O_CLOEXEC);
    for (int k = 0; k < TRIES && lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; k++)
        nanosleep(&(struct timespec){0, PAUSE_NANOSECONDS}, NULL);
    free(folder);
    free(target);
    return lock;
}

void folder_unlock(int lock) {
    if (lock >= 0)
        close(lock);
}

bool file_make_parents(const char *path, Error *error) {
    char *folder = string_copy(path);
    bool ok = true;
    for (char *slash = strchr(folder + (*folder == '/'), '/'); slash && ok; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        ok = mkdir(folder, 0777) == 0 || errno == EEXIST || cannot_write(folder, errno, error);
        *slash = '/';
    }
    free(folder);
    return ok;
}
