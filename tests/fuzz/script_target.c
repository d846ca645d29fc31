// The target for TorchScript's code. A zip's checksums and compression would stop nearly every change to it, so the
// input is the code itself. Its first line names the fixture whose forward() it replaces.
#include "formats/torchscript/read.h"
#include "rnnscope/model/graph.h"
#include "tests/fuzz/targets.h"
#include "tests/support/support.h"

static void replace_code(TorchFile *file, Blob *code) {
    char *name = string_format("code/%s", pickled_class(file->pickle.root));
    *strrchr(name, '.') = '\0';
    for (char *dot = name; (dot = strchr(dot, '.'));)
        *dot = '/';
    char *path = string_format("%s.py", name);
    size_t index = torch_file_find(file, path);
    REQUIRE(index != NOT_FOUND);
    file->storages[index] = slice_of(blob_retain(code));
    free(path);
    free(name);
}

bool fuzz_torchscript(Blob *input, UNUSED const char *path) {
    char *text = fuzz_text(input);
    char *fixture = string_format("%s/tests/fixtures/zoo/torchscript-%.*s/model.pt", getenv("RNNSCOPE_SOURCE"),
                                  (int)strcspn(text, "./\n"), text);
    Error error = {0};
    Blob *blob = blob_open(fixture, &error);
    free(fixture);
    free(text);
    if (!blob)
        return false;
    TorchFile file;
    REQUIRE_OK(torch_file_open(blob, &file, &error), error);
    replace_code(&file, input);
    Model *model = model_new("input", "");
    bool ok = torchscript_read(&file, &(ModelOptions){"input"}, model, &error) && model_finish(model, &error);
    REQUIRE(ok || *error.message);
    model_release(model);
    torch_file_close(&file);
    blob_release(blob);
    return ok;
}
