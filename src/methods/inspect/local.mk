librnnscope_a_SOURCES += \
	include/rnnscope/explain.h \
	include/rnnscope/expression.h \
	include/rnnscope/find.h \
	include/rnnscope/pair.h \
	include/rnnscope/probe.h \
	include/rnnscope/recall.h \
	include/rnnscope/units.h \
	src/inspect/edits.c \
	src/inspect/edits.h \
	src/inspect/explain.c \
	src/inspect/expression.c \
	src/inspect/find.c \
	src/inspect/pair.c \
	src/inspect/patch.c \
	src/inspect/probe.c \
	src/inspect/recall.c \
	src/inspect/shrink.c \
	src/inspect/trail.c \
	src/inspect/trail.h \
	src/inspect/unit_account.c \
	src/inspect/units.c
check_PROGRAMS += tests/test_compare
check_PROGRAMS += tests/test_inspect
