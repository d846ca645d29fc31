bin_PROGRAMS += rnnscope
rnnscope_LDADD = librnnscope.a $(DEPS_LIBS)
rnnscope_SOURCES = \
	src/cli/completion.c \
	src/cli/console.c \
	src/cli/console.h \
	src/cli/main.c \
	src/cli/manual.c \
	src/cli/usage.c \
	src/cli/usage.h
check_PROGRAMS += \
	tests/cli/test_commands \
	tests/cli/test_completion \
	tests/cli/test_manual \
	tests/cli/test_samples
tests_cli_test_manual_SOURCES = tests/cli/test_manual.c tests/support/stand_ins.c tests/support/stand_ins.h
