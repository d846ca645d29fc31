#include "rnnscope/base/file.h"
#include "rnnscope/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_extension(const char *path) {
    const char *dot = strrchr(path_name(path), '.');
    return dot ? dot : "";
}

bool path_has_extension(const char *path, const char *extension) {
    return strcasecmp(path_extension(path), extension) == 0;
}

char *path_beside(const char *file, const char *relative) {
    int folder = relative[0] == '/' ? 0 : (int)(path_name(file) - file);
    return string_format("%.*s%s", folder, file, relative);
}

// Only the folder is resolved: the file need not exist, and a link keeps its name.
char *path_absolute(const char *path) {
    char *folder = path_beside(path, ".");
    char *resolved = realpath(folder, NULL);
    char *absolute =
        resolved ? string_format("%s/%s", resolved[1] ? resolved : "", path_name(path)) : string_copy(path);
    free(resolved);
    free(folder);
    return absolute;
}

char *path_relative(const char *file, const char *path) {
    char *from = path_absolute(file), *to = path_absolute(path);
    size_t shared = 0;
    for (size_t k = 0; from[k] && from[k] == to[k]; k++)
        if (from[k] == '/')
            shared = k + 1;
    Text relative = {0};
    // Files that share only the root do not move together.
    if (shared <= 1)
        shared = 0;
    for (const char *at = from + shared; shared && (at = strchr(at, '/')); at++)
        text_add(&relative, "../");
    text_add(&relative, "%s", to + shared);
    free(from);
    free(to);
    return text_take(&relative);
}
