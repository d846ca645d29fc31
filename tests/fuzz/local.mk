# The fuzzer needs clang, so only tests/fuzz/run builds it. `make check` replays the saved inputs without it.
fuzz_targets = \
	tests/fuzz/data_targets.c \
	tests/fuzz/explorer_targets.c \
	tests/fuzz/model_targets.c \
	tests/fuzz/script_target.c \
	tests/fuzz/targets.c \
	tests/fuzz/targets.h
check_PROGRAMS += tests/fuzz/test_inputs
tests_fuzz_test_inputs_SOURCES = tests/fuzz/test_inputs.c $(fuzz_targets)
EXTRA_PROGRAMS += tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/fuzzer.c $(fuzz_targets)
tests_fuzz_fuzzer_LDFLAGS = -fsanitize=fuzzer
EXTRA_DIST += tests/fuzz/run tests/fuzz/inputs
