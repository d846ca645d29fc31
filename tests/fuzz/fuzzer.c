// libFuzzer's entry point. FUZZ_TARGET names the target; tests/fuzz/run builds this and sets it.
#include "rnnscope/linalg/blas.h"
#include "tests/fuzz/targets.h"
#include "tests/support/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const FuzzTarget *target;
    if (!target) {
        blas_prepare();
        for (target = fuzz_targets; !string_equal(target->name, getenv("FUZZ_TARGET")); target++)
            REQUIRE(target->name);
    }
    fuzz_run(target, bytes, size);
    return 0;
}
