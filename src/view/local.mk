librnnscope_a_SOURCES += \
	src/view/explorer.h \
	src/view/export.h \
	src/view/grid.h \
	src/view/keys.h \
	src/view/theme.h
