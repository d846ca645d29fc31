librnnscope_a_SOURCES += \
	include/rnnscope/expression.h \
	include/rnnscope/find.h \
	include/rnnscope/probe.h \
	include/rnnscope/units.h \
	src/inspect/expression.c \
	src/inspect/find.c \
	src/inspect/probe.c \
	src/inspect/unit_account.c \
	src/inspect/units.c
