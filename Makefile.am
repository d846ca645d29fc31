# One non-recursive build. Each folder under src lists its own files in its local.mk.

AM_CPPFLAGS = -D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE -I$(srcdir)/include -I$(srcdir)/src $(DEPS_CFLAGS) \
	-DPACKAGE_DATA_FOLDER='"$(pkgdatadir)"' -DSOURCE_FOLDER='"$(SOURCE_FOLDER)"'
# The last place where the program looks for its samples.
SOURCE_FOLDER = $(abs_srcdir)
# Contraction would let the compiler round the same sum differently in different loops.
AM_CFLAGS = -std=c11 -ffp-contract=off -fno-math-errno $(WARNINGS)
ARFLAGS = cr

noinst_LIBRARIES = librnnscope.a
librnnscope_a_SOURCES =
# What a test links. Other programs say for themselves.
LDADD = libtesting.a librnnscope.a $(DEPS_LIBS) $(CMOCKA_LIBS)

bin_PROGRAMS =
check_PROGRAMS =
TESTS = $(check_PROGRAMS)
EXTRA_DIST = README.md COPYING .clang-format .clang-tidy .gitignore bootstrap .ci
EXTRA_PROGRAMS =
CLEANFILES = $(EXTRA_PROGRAMS)

# Features first, so that their long tests run beside the others.
include src/features/local.mk
include src/base/local.mk
include src/model/local.mk
include src/linalg/local.mk
include src/formats/local.mk
include src/data/local.mk
include src/engine/local.mk
include src/methods/local.mk
include src/app/local.mk
include src/ui/local.mk
include src/tui/local.mk
include src/cli/local.mk
include lessons/local.mk
include tests/local.mk
include samples/local.mk
include themes/local.mk
include bench/local.mk
include completion/local.mk
include man/local.mk
include docs/local.mk
include packaging/local.mk
