librnnscope_a_SOURCES += \
	include/rnnscope/engine/backward.h \
	include/rnnscope/engine/batch.h \
	include/rnnscope/engine/carried.h \
	include/rnnscope/engine/engine.h \
	include/rnnscope/engine/reference.h \
	include/rnnscope/engine/sample.h \
	src/engine/backward/attention.c \
	src/engine/backward/backward.c \
	src/engine/backward/frames.c \
	src/engine/backward/layers.c \
	src/engine/backward/math.c \
	src/engine/backward/merge.c \
	src/engine/backward/pass.h \
	src/engine/backward/recurrent.c \
	src/engine/backward/saliency.c \
	src/engine/batch.c \
	src/engine/carried.c \
	src/engine/engine.c \
	src/engine/forward/attention.c \
	src/engine/forward/forward.h \
	src/engine/forward/frames.c \
	src/engine/forward/intervene.c \
	src/engine/forward/layers.c \
	src/engine/forward/merge.c \
	src/engine/forward/pass.h \
	src/engine/forward/product.c \
	src/engine/forward/readout.c \
	src/engine/forward/readout_graph.c \
	src/engine/forward/recurrent.c \
	src/engine/forward/rnn_step.h \
	src/engine/forward/run.c \
	src/engine/forward/state.c \
	src/engine/forward/stream.c \
	src/engine/forward/sums.c \
	src/engine/forward/walk.c \
	src/engine/kernels/avx2.c \
	src/engine/kernels/body.h \
	src/engine/kernels/kernel.h \
	src/engine/kernels/portable.c \
	src/engine/oracle.c \
	src/engine/reference.c \
	src/engine/sample.c
check_PROGRAMS += \
	tests/engine/test_backward \
	tests/engine/test_carried \
	tests/engine/test_forward
