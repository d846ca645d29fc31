librnnscope_a_SOURCES += \
	include/rnnscope/base/align.h \
	include/rnnscope/base/error.h \
	include/rnnscope/base/file.h \
	include/rnnscope/base/json.h \
	include/rnnscope/base/limits.h \
	include/rnnscope/base/mapping.h \
	include/rnnscope/base/memory.h \
	include/rnnscope/base/order.h \
	include/rnnscope/base/random.h \
	include/rnnscope/base/statistics.h \
	include/rnnscope/base/string_index.h \
	include/rnnscope/base/text.h \
	include/rnnscope/base/work.h \
	src/base/align.c \
	src/base/error.c \
	src/base/escape.c \
	src/base/file.c \
	src/base/json.c \
	src/base/limits.c \
	src/base/mapping.c \
	src/base/memory.c \
	src/base/order.c \
	src/base/output.c \
	src/base/parse.c \
	src/base/path.c \
	src/base/random.c \
	src/base/statistics.c \
	src/base/string_index.c \
	src/base/strings.c \
	src/base/text.c \
	src/base/work.c
check_PROGRAMS += \
	tests/base/test_processors
