librnnscope_a_SOURCES += \
	include/rnnscope/linalg/blas.h \
	include/rnnscope/linalg/distance.h \
	include/rnnscope/linalg/pca.h \
	include/rnnscope/linalg/ridge.h \
	src/linalg/blas.c \
	src/linalg/distance.c \
	src/linalg/pca.c \
	src/linalg/ridge.c
check_PROGRAMS += \
	tests/linalg/test_blas_threads \
	tests/linalg/test_distance \
	tests/linalg/test_ridge
