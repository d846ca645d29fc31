librnnscope_a_SOURCES += \
	include/rnnscope/corpus.h \
	include/rnnscope/dataset.h \
	include/rnnscope/series.h \
	include/rnnscope/task.h \
	src/data/dataset.c \
	src/data/labels.c \
	src/data/numbers.c \
	src/data/parts.h \
	src/data/score.c \
	src/data/shape.c \
	src/data/task.c
check_PROGRAMS += tests/test_dataset
