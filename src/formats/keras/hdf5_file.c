// Asks the child process of hdf5_child.c about a file, and believes no more of its answers than of the file itself.
#include "formats/keras/hdf5_file.h"

#include "formats/keras/hdf5_child.h"
#include "rnnscope/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

// The child's own limit ends a loop. This ends a child that waits for ever, and leaves time to inflate the largest
// array.
enum { REPLY_TIMEOUT_SECONDS = 120 };

struct Hdf5 {
    int socket;
    pid_t child;      // 0 once it has ended
    bool out_of_time; // how it ended
    size_t most_bytes, bytes_read;
};

bool is_hdf5(const Blob *blob) {
    static const char signature[] = "\x89HDF\r\n\x1a\n";
    // A user block of 512, 1024, ... bytes may come first.
    for (size_t at = 0; at + strlen(signature) <= blob->size; at = MAX(2 * at, 512))
        if (memcmp(blob->bytes + at, signature, strlen(signature)) == 0)
            return true;
    return false;
}

static bool damaged(const char *path, Error *error) {
    return FAIL(error, "its HDF5 object %s is missing or damaged; save or copy the file again", path);
}

static bool kept_elsewhere(const char *path, Error *error) {
    return FAIL(error, "%s is kept in another file, which rnnscope does not follow; save the model as one file", path);
}

static char **child_environment(void) {
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **variables = NEW(char *, count + 2);
    variables[0] = (char *)HDF5_CHILD_VARIABLE "=1";
    for (size_t k = 0; k < count; k++)
        variables[k + 1] = environ[k];
    return variables;
}

// Returns 0 or an error number. The child gets no terminal, where the last words of a crash would land on the screen.
static int spawn(pid_t *child, int socket) {
    char *arguments[] = {(char *)"rnnscope-hdf5", NULL}, **variables = child_environment();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    int failure = posix_spawn(child, "/proc/self/exe", &actions, NULL, arguments, variables);
    if (failure == ENOENT)
        failure = posix_spawnp(child, PACKAGE_NAME, &actions, NULL, arguments, variables);
    posix_spawn_file_actions_destroy(&actions);
    free(variables);
    return failure;
}

static bool start_child(Hdf5 *file, Error *error) {
    int ends[2];
    int failure = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 ? 0 : errno;
    if (!failure) {
        fcntl(ends[0], F_SETFD, FD_CLOEXEC);
        fcntl(ends[1], F_SETFD, FD_CLOEXEC);
        file->socket = ends[0];
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){REPLY_TIMEOUT_SECONDS}, sizeof(struct timeval));
        failure = spawn(&file->child, ends[1]);
        close(ends[1]);
    }
    if (failure)
        file->child = 0;
    return !failure || FAIL(error, "the process that reads HDF5 cannot start: %s; close something and try again",
                            strerror(failure));
}

static void end_child(Hdf5 *file) {
    int status = 0;
    if (!file->child)
        return;
    kill(file->child, SIGKILL);
    while (waitpid(file->child, &status, 0) < 0 && errno == EINTR)
        continue;
    file->child = 0;
    file->out_of_time = WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU;
}

// For a child that has died, or whose answer makes no sense. Every later question fails in the same way.
static bool fail_child(Hdf5 *file, Error *error) {
    end_child(file);
    if (file->out_of_time)
        return FAIL(error,
                    "its HDF5 data is damaged: libhdf5 was stopped at its limit of %d seconds; save or copy it again",
                    MAX_HDF5_SECONDS);
    return FAIL(error, "its HDF5 data is damaged: libhdf5 crashed on it; save or copy it again");
}

bool hdf5_check_child(Hdf5 *file, Error *error) {
    return file->child || fail_child(file, error);
}

static bool send_request(const Hdf5 *file, Hdf5Request request, const char *path, const char *attribute) {
    request.path_length = strlen(path);
    request.attribute_length = strlen(attribute);
    return file->child && hdf5_send(file->socket, &request, sizeof request) &&
           hdf5_send(file->socket, path, request.path_length) &&
           hdf5_send(file->socket, attribute, request.attribute_length);
}

// True for a yes, whose body of at most `most` bytes is then still to be received.
static bool ask(Hdf5 *file, Hdf5Operation operation, const char *path, const char *attribute, size_t most,
                Hdf5Reply *answer, Error *error) {
    if (!send_request(file, (Hdf5Request){operation}, path, attribute) ||
        !hdf5_receive(file->socket, answer, sizeof *answer) || answer->rank > MAX_RANK ||
        answer->size > (answer->outcome == HDF5_YES ? most : 0))
        return fail_child(file, error);
    if (answer->outcome == HDF5_EXTERNAL_LINK)
        return kept_elsewhere(path, error);
    return answer->outcome == HDF5_YES || damaged(path, error);
}

static Blob *receive_body(Hdf5 *file, size_t size, Error *error) {
    void *bytes = allocate_checked(size + 1, 1, error);
    if (!bytes)
        end_child(file);
    else if (hdf5_receive(file->socket, bytes, size) || fail_child(file, error))
        return blob_adopt(bytes, size);
    free(bytes);
    return NULL;
}

static bool open_image(Hdf5 *file, Slice image, const char *path, Error *error) {
    bool mapped = image.owner->mapped;
    Hdf5Request request = {mapped ? HDF5_MAP : HDF5_RECEIVE, .size = image.size,
                           .offset = mapped ? (size_t)(image.bytes - image.owner->bytes) : 0};
    Hdf5Reply answer;
    if (!send_request(file, request, path, "") || (!mapped && !hdf5_send(file->socket, image.bytes, image.size)) ||
        !hdf5_receive(file->socket, &answer, sizeof answer))
        return fail_child(file, error);
    return answer.outcome == HDF5_YES || FAIL(error, "its HDF5 data is damaged or cut short; save or copy it again");
}

Hdf5 *hdf5_open(Slice image, const char *path, Error *error) {
    Hdf5 *file = NEW(Hdf5, 1);
    // Half-precision weights double. Links let a file give the same array any number of times.
    *file = (Hdf5){.socket = -1,
                   .most_bytes = MIN(MAX(2 * image.size, unpacked_limit(image.size)), MAX_WEIGHTS * sizeof(float))};
    if (start_child(file, error) && open_image(file, image, path, error))
        return file;
    hdf5_close(file);
    return NULL;
}

void hdf5_close(Hdf5 *file) {
    if (!file)
        return;
    end_child(file);
    if (file->socket >= 0)
        close(file->socket);
    free(file);
}

bool hdf5_has(Hdf5 *file, const char *path) {
    Error ignored;
    return ask(file, HDF5_HAS, path, "", 0, &(Hdf5Reply){0}, &ignored);
}

bool hdf5_strings(Hdf5 *file, const char *path, const char *attribute, Strings *strings, Error *error) {
    Hdf5Reply answer;
    Blob *body = ask(file, HDF5_STRINGS, path, attribute, MAX_JSON_BYTES, &answer, error)
                     ? receive_body(file, answer.size, error)
                     : NULL;
    bool ok = body != NULL;
    for (size_t at = 0; ok && at < body->size; at += strlen((const char *)body->bytes + at) + 1) {
        strings_add(strings, "%s", (const char *)body->bytes + at);
        ok = within_limit(strings->count, MAX_HDF5_STRINGS, "names in one attribute", "save the model again", error);
    }
    blob_release(body);
    return ok;
}

bool hdf5_array(Hdf5 *file, const char *path, Array *array, Error *error) {
    Hdf5Reply answer;
    *array = (Array){0};
    if (!ask(file, HDF5_SHAPE, path, "", 0, &answer, error))
        return false;
    *array = array_of(answer.is_bfloat16 ? TYPE_BF16 : TYPE_F32, NULL, answer.rank, answer.shape);
    size_t size = array_bytes(array);
    file->bytes_read += MIN(size, file->most_bytes + 1);
    if (!within_limit(file->bytes_read, file->most_bytes, "bytes of weights once unpacked",
                      "save it without compression, or make it smaller", error) ||
        !ask(file, HDF5_VALUES, path, "", size, &answer, error))
        return false;
    Blob *values = receive_body(file, answer.size, error);
    bool ok = values && array_attach(array, slice_of(values), false, error);
    blob_release(values);
    return ok;
}
