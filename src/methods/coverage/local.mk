librnnscope_a_SOURCES += \
	include/rnnscope/coverage.h \
	include/rnnscope/summary.h \
	src/coverage/by_step.c \
	src/coverage/by_unit.c \
	src/coverage/by_word.c \
	src/coverage/criteria.c \
	src/coverage/kinds.h \
	src/coverage/metrics.c \
	src/coverage/summary.c \
	src/coverage/tally.c
check_PROGRAMS += tests/test_coverage
