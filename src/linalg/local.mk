librnnscope_a_SOURCES += \
	include/rnnscope/linalg/blas.h \
	include/rnnscope/linalg/distance.h \
	include/rnnscope/linalg/pca.h \
	src/linalg/blas.c \
	src/linalg/distance.c \
	src/linalg/pca.c
check_PROGRAMS += \
	tests/linalg/test_blas_threads \
	tests/linalg/test_distance
