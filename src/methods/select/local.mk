librnnscope_a_SOURCES += \
	include/rnnscope/estimate.h \
	include/rnnscope/rank.h \
	src/select/ats.c \
	src/select/by_coverage.c \
	src/select/by_output.c \
	src/select/by_regions.c \
	src/select/census.c \
	src/select/ces.c \
	src/select/deepstate.c \
	src/select/deepvec.c \
	src/select/density.c \
	src/select/dropout.c \
	src/select/estimate.c \
	src/select/estimators.h \
	src/select/faults.c \
	src/select/fragility.c \
	src/select/greedy.c \
	src/select/greedy.h \
	src/select/learner.c \
	src/select/learner.h \
	src/select/pace.c \
	src/select/points.c \
	src/select/prima.c \
	src/select/prima.h \
	src/select/rank.c \
	src/select/rankers.c \
	src/select/rankers.h \
	src/select/readings.c \
	src/select/representatives.c \
	src/select/surprise.c \
	src/select/testrank.c
check_PROGRAMS += tests/test_rank
check_PROGRAMS += tests/test_rank_command

librnnscope_a_SOURCES += \
	include/rnnscope/stability.h \
	src/select/stability.c
check_PROGRAMS += tests/test_stability
check_PROGRAMS += tests/test_estimate
check_PROGRAMS += tests/test_surprise
