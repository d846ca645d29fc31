librnnscope_a_SOURCES += \
	include/rnnscope/train.h \
	src/train/adam.c \
	src/train/adam.h \
	src/train/layers.c \
	src/train/loss.c \
	src/train/loss.h \
	src/train/standard.c \
	src/train/standard.h \
	src/train/train.c
check_PROGRAMS += tests/test_train

librnnscope_a_SOURCES += \
	include/rnnscope/retrain.h \
	src/train/enlarge.c
check_PROGRAMS += tests/test_retrain
