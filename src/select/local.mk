librnnscope_a_SOURCES += \
	include/rnnscope/rank.h \
	src/select/by_output.c \
	src/select/deepvec.c \
	src/select/faults.c \
	src/select/rank.c \
	src/select/rankers.c \
	src/select/rankers.h \
	src/select/readings.c
