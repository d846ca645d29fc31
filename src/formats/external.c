// Files that a model file names.
#include "formats/readers.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static bool goes_to_parent(const char *location) {
    char *framed = string_format("/%s/", location);
    bool found = strstr(framed, "/../") != NULL;
    free(framed);
    return found;
}

static bool is_beside(const char *model_path, const char *resolved) {
    char *here = path_beside(model_path, ".");
    char *folder = realpath(here, NULL);
    bool inside = folder && string_starts(resolved, folder) && (!folder[1] || resolved[strlen(folder)] == '/');
    free(folder);
    free(here);
    return inside;
}

Blob *open_named_file(const char *model_path, const char *location, Error *error) {
    bool is_relative = location[0] && location[0] != '/' && !goes_to_parent(location);
    char *path = path_beside(model_path, location);
    char *resolved = is_relative ? realpath(path, NULL) : NULL;
    Blob *blob = NULL;
    if (is_relative && !resolved)
        FAIL(error, "its data is in '%.200s', which is missing; copy that file into the model's folder", location);
    else if (!resolved || !is_beside(model_path, resolved))
        FAIL(error, "its data is in '%.200s', outside the model's folder; save the model with its data beside it",
             location);
    else
        blob = blob_open(resolved, error);
    free(resolved);
    free(path);
    return blob;
}
