# Each tests/NAME/test_*.c is a program, listed in src/NAME/local.mk.
check_LIBRARIES = libtesting.a
libtesting_a_SOURCES = \
	tests/support/damage.c \
	tests/support/damage.h \
	tests/support/hand_model.c \
	tests/support/hand_model.h \
	tests/support/program.c \
	tests/support/program.h \
	tests/support/random_graph.c \
	tests/support/random_model.c \
	tests/support/random_model.h \
	tests/support/random_parts.h \
	tests/support/screen.c \
	tests/support/screen.h \
	tests/support/support.c \
	tests/support/support.h \
	tests/support/tmux.c \
	tests/support/tmux.h
TESTS += tests/python/run
EXTRA_DIST += tests/arm tests/fixtures tests/frameworks tests/python/run tests/python/check_module.py tests/pin.py
AM_TESTS_ENVIRONMENT = export RNNSCOPE_SOURCE='$(abs_srcdir)' RNNSCOPE_PROGRAM='$(abs_builddir)/rnnscope' \
	RNNSCOPE_DATA='$(abs_srcdir)' OPENBLAS_NUM_THREADS=1 RNNSCOPE_SHARED="$${RNNSCOPE_SHARED:-$(abs_srcdir)/../shared}";
include tests/fuzz/local.mk
