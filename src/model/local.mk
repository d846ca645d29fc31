librnnscope_a_SOURCES += \
	include/rnnscope/model/activation.h \
	include/rnnscope/model/model.h \
	src/model/activation.c \
	src/model/layer.c \
	src/model/model.c \
	src/model/queries.c \
	src/model/shapes.c \
	src/model/state.c
