librnnscope_a_SOURCES += \
	src/tui/line_editor.c \
	src/tui/line_editor.h \
	src/tui/loop.c \
	src/tui/loop.h \
	src/tui/paint.c \
	src/tui/paint.h \
	src/tui/terminal.c \
	src/tui/terminal.h
