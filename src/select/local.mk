librnnscope_a_SOURCES += \
	include/rnnscope/rank.h \
	src/select/ats.c \
	src/select/by_coverage.c \
	src/select/by_output.c \
	src/select/by_regions.c \
	src/select/deepstate.c \
	src/select/deepvec.c \
	src/select/dropout.c \
	src/select/faults.c \
	src/select/greedy.c \
	src/select/greedy.h \
	src/select/rank.c \
	src/select/rankers.c \
	src/select/rankers.h \
	src/select/readings.c
check_PROGRAMS += tests/test_rank
check_PROGRAMS += tests/test_rank_command

librnnscope_a_SOURCES += \
	include/rnnscope/stability.h \
	src/select/stability.c
check_PROGRAMS += tests/test_stability
