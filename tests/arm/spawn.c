// Preloaded under qemu-user, where the kernel cannot start an ARM program: the program starts itself through
// RNNSCOPE_EMULATOR instead.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): for RTLD_NEXT

#include <dlfcn.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the library's are reserved names
int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const arguments[], char *const variables[]) {
    __typeof__(posix_spawn) *real = NULL;
    void *address = dlsym(RTLD_NEXT, "posix_spawn");
    memcpy((void *)&real, (void *)&address, sizeof address);
    if (strcmp(path, "/proc/self/exe") != 0)
        return real(child, path, actions, attributes, arguments, variables);
    char *emulated[] = {getenv("RNNSCOPE_EMULATOR"), realpath(path, NULL), NULL};
    int failure = real(child, emulated[0], actions, attributes, emulated, variables);
    free(emulated[1]);
    return failure;
}
