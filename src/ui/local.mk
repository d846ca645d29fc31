librnnscope_a_SOURCES += \
	src/ui/chart.c \
	src/ui/explorer.c \
	src/ui/explorer.h \
	src/ui/export.c \
	src/ui/footer.c \
	src/ui/frame.c \
	src/ui/frame.h \
	src/ui/grid.c \
	src/ui/grid.h \
	src/ui/header.c \
	src/ui/input/context.c \
	src/ui/input/curve.c \
	src/ui/input/curve.h \
	src/ui/input/input.c \
	src/ui/input/numbers.c \
	src/ui/input/other_steps.c \
	src/ui/input/panels.h \
	src/ui/input/readout.c \
	src/ui/input/series.c \
	src/ui/input/surprise.c \
	src/ui/input/surprise.h \
	src/ui/input/thumbnail.c \
	src/ui/input/tint.c \
	src/ui/input/tokens.c \
	src/ui/page.c \
	src/ui/palette.c \
	src/ui/pen.c \
	src/ui/shading.c \
	src/ui/theme.c \
	src/ui/theme.h \
	src/ui/view.h \
	src/ui/views.c \
	src/ui/widgets.c \
	src/ui/widgets.h
check_PROGRAMS += \
	tests/ui/test_first_questions \
	tests/ui/test_frame \
	tests/ui/test_panels \
	tests/ui/test_theme
