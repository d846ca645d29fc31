librnnscope_a_SOURCES += \
	include/rnnscope/backward.h \
	include/rnnscope/blas.h \
	include/rnnscope/distance.h \
	include/rnnscope/engine.h \
	include/rnnscope/pca.h \
	include/rnnscope/reference.h \
	include/rnnscope/specimen.h \
	include/rnnscope/sweep.h \
	src/engine/backward.c \
	src/engine/backward_layers.c \
	src/engine/backward_math.c \
	src/engine/backward_pass.h \
	src/engine/backward_recurrent.c \
	src/engine/backward_saliency.c \
	src/engine/blas.c \
	src/engine/cell_step.h \
	src/engine/distance.c \
	src/engine/engine.c \
	src/engine/forward.h \
	src/engine/forward_layers.c \
	src/engine/forward_recurrent.c \
	src/engine/forward_sums.c \
	src/engine/intervene.c \
	src/engine/kernel.h \
	src/engine/kernel_avx2.c \
	src/engine/kernel_body.h \
	src/engine/kernel_portable.c \
	src/engine/oracle.c \
	src/engine/pca.c \
	src/engine/readout.c \
	src/engine/reference.c \
	src/engine/run.c \
	src/engine/specimen.c \
	src/engine/stream.c \
	src/engine/sweep.c
check_PROGRAMS += tests/test_backward
check_PROGRAMS += tests/test_distance
check_PROGRAMS += tests/test_forward
