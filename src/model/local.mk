librnnscope_a_SOURCES += \
	include/rnnscope/model/activation.h \
	include/rnnscope/model/graph.h \
	include/rnnscope/model/model.h \
	src/model/activation.c \
	src/model/arrange.c \
	src/model/attention.c \
	src/model/finish.c \
	src/model/graph.c \
	src/model/layer.c \
	src/model/model.c \
	src/model/parts.h \
	src/model/queries.c \
	src/model/shapes.c \
	src/model/state.c
