librnnscope_a_SOURCES += \
	include/rnnscope/align.h \
	include/rnnscope/error.h \
	include/rnnscope/file.h \
	include/rnnscope/json.h \
	include/rnnscope/limits.h \
	include/rnnscope/memory.h \
	include/rnnscope/order.h \
	include/rnnscope/random.h \
	include/rnnscope/string_index.h \
	include/rnnscope/text.h \
	include/rnnscope/work.h \
	src/base/align.c \
	src/base/error.c \
	src/base/file.c \
	src/base/json.c \
	src/base/limits.c \
	src/base/memory.c \
	src/base/order.c \
	src/base/output.c \
	src/base/parse.c \
	src/base/path.c \
	src/base/random.c \
	src/base/string_index.c \
	src/base/strings.c \
	src/base/text.c \
	src/base/work.c
check_PROGRAMS += tests/test_writing
