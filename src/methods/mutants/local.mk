librnnscope_a_SOURCES += \
	include/rnnscope/analysis.h \
	include/rnnscope/mutant.h \
	src/mutants/analysis.c \
	src/mutants/bench.c \
	src/mutants/bench.h \
	src/mutants/dmsharp.c \
	src/mutants/draw.c \
	src/mutants/group.c \
	src/mutants/killer.c \
	src/mutants/lossy.c \
	src/mutants/mutant.c \
	src/mutants/mutations.c \
	src/mutants/running.h \
	src/mutants/scores.c
check_PROGRAMS += tests/test_mutants
