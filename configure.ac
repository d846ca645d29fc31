AC_INIT([rnnscope], [0.1.0])
AC_CONFIG_SRCDIR([include/rnnscope/model/model.h])
AC_CONFIG_AUX_DIR([build-aux])
# No config.h: with one, `all` runs a second make, which races the first in `make -j all tests/test_x`.
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG
AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is missing: install protobuf-c-compiler])])

PKG_CHECK_MODULES([DEPS], [ncursesw readline libcjson hdf5 libzip zlib libutf8proc libprotobuf-c])
# OpenBLAS is loaded when it is first needed, so the build takes only its header. Fedora has no openblas.pc.
PKG_CHECK_MODULES([OPENBLAS], [openblas], [], [
    AC_CHECK_HEADERS([openblas/cblas.h], [], [AC_MSG_ERROR([OpenBLAS is missing: install libopenblas-dev or openblas-devel])])
])
AC_ARG_VAR([OPENBLAS_LIBRARY], [the name or path that OpenBLAS is loaded by])
AS_CASE([$host_os], [darwin*], [
    : "${OPENBLAS_LIBRARY:=`$PKG_CONFIG --variable=libdir openblas`/libopenblas.dylib}"
    AC_DEFINE([_DARWIN_C_SOURCE])
])
AS_IF([test -n "$OPENBLAS_LIBRARY"], [AC_DEFINE_UNQUOTED([OPENBLAS_LIBRARY], ["$OPENBLAS_LIBRARY"])])
AC_CHECK_MEMBER([struct stat.st_mtim], [], [AC_DEFINE([st_mtim], [st_mtimespec])], [#include <sys/stat.h>])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([cmocka is missing: make check will not build])])
AC_CHECK_HEADER([csv.h], [], [AC_MSG_ERROR([libcsv is missing: install libcsv-dev])])
AC_SEARCH_LIBS([csv_parse], [csv], [], [AC_MSG_ERROR([libcsv is missing: install libcsv-dev])])
AC_SEARCH_LIBS([iconv_open], [iconv])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([expf], [m])

# Libraries' headers are not held to our warnings, and the build sets the POSIX level itself.
DEPS_CFLAGS=`echo " $DEPS_CFLAGS $OPENBLAS_CFLAGS" | sed 's/ -I/ -isystem /g; s/ -D_XOPEN_SOURCE=[[0-9]]*//g; s/ -D_DEFAULT_SOURCE//g'`

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNINGS="-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla"
WARNINGS="$WARNINGS -Wundef -Wwrite-strings -Wno-missing-field-initializers"
AS_IF([$CC -Werror -Wformat-truncation -E - </dev/null >/dev/null 2>&1], [WARNINGS="$WARNINGS -Wno-format-truncation"])
AS_IF([test "x$enable_werror" = xyes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
