librnnscope_a_SOURCES += \
	include/rnnscope/engine.h \
	include/rnnscope/sweep.h \
	src/engine/engine.c \
	src/engine/forward.h \
	src/engine/forward_layers.c \
	src/engine/forward_recurrent.c \
	src/engine/kernel.h \
	src/engine/kernel_avx2.c \
	src/engine/kernel_body.h \
	src/engine/kernel_portable.c \
	src/engine/readout.c \
	src/engine/run.c \
	src/engine/sweep.c
