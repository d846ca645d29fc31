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
check_PROGRAMS += tests/test_commands
