librnnscope_a_SOURCES += \
	src/tui/keyboard.c \
	src/tui/keyboard.h \
	src/tui/line_editor.c \
	src/tui/line_editor.h \
	src/tui/loop.c \
	src/tui/loop.h \
	src/tui/paint.c \
	src/tui/paint.h \
	src/tui/terminal.c \
	src/tui/terminal.h
check_PROGRAMS += \
	tests/tui/test_terminal
