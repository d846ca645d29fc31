# Each tests/test_*.c is a program, listed in the local.mk of the room that it tests.
check_LIBRARIES = libtesting.a
libtesting_a_SOURCES = \
	tests/damage.c \
	tests/damage.h \
	tests/hand_model.c \
	tests/hand_model.h \
	tests/program.c \
	tests/program.h \
	tests/screen.c \
	tests/screen.h \
	tests/random_model.c \
	tests/random_model.h \
	tests/support.c \
	tests/support.h \
	tests/tmux.c \
	tests/tmux.h
EXTRA_DIST += tests/fixtures tests/pin.py
AM_TESTS_ENVIRONMENT = export RNNSCOPE_SOURCE='$(abs_srcdir)' RNNSCOPE_PROGRAM='$(abs_builddir)/rnnscope' \
	RNNSCOPE_DATA='$(abs_srcdir)' OPENBLAS_NUM_THREADS=1 RNNSCOPE_SHARED="$${RNNSCOPE_SHARED:-$(abs_srcdir)/../shared}";
check_PROGRAMS += tests/test_zoo
include tests/fuzz/local.mk
