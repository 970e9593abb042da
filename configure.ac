AC_PREREQ([2.69])
AC_INIT([lyapd], [0.2.0])
AC_CONFIG_AUX_DIR([.aux])
AC_CONFIG_MACRO_DIR([.aux/m4])
AC_CONFIG_SRCDIR([lib/include/lyap/step.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])
AC_CANONICAL_HOST

PKG_CHECK_MODULES([CORE], [expat jansson yaml-0.1 libsodium])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd])
PKG_CHECK_MODULES([BLAS], [openblas lapacke])
dnl Then no other BLAS in a Python process, such as PyTorch's, can take its place and change a design.
AC_ARG_ENABLE([static-blas],
    [AS_HELP_STRING([--enable-static-blas], [link OpenBLAS statically if possible, as wheels do])])
AS_IF([test "$enable_static_blas" = yes], [
    other_libs=$LIBS
    LIBS="$($PKG_CONFIG --libs-only-L openblas) -l:liblapacke.a -l:libopenblas.a -l:libgfortran.so.5"
    LIBS="$LIBS -lm -pthread"
    AC_CHECK_FUNC([LAPACKE_dgesvd], [BLAS_LIBS=$LIBS])
    LIBS=$other_libs])
PKG_CHECK_MODULES([PROTOBUF], [libprotobuf-c])
PKG_CHECK_MODULES([CHECK], [check])
AC_CHECK_LIB([ev], [ev_run], [AC_SUBST([EV_LIBS], [-lev])], [AC_MSG_ERROR([libev is missing])])
AC_CHECK_PROG([LOWDOWN], [lowdown], [lowdown])
AS_IF([test -z "$LOWDOWN"], [AC_MSG_ERROR([lowdown, which builds the manual, is missing])])
AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c, which builds the ONNX reader, is missing])])
AC_ARG_VAR([ONNX_PROTO_DIR], [the folder of onnx.proto, by default /usr/include/onnx])
: "${ONNX_PROTO_DIR:=/usr/include/onnx}"
AS_IF([test ! -f "$ONNX_PROTO_DIR/onnx.proto"], [AC_MSG_ERROR([onnx.proto is missing])])
PKG_INSTALLDIR

dnl The system's Python comes before any other on the PATH, since `make install` is for the system.
AC_ARG_VAR([PYTHON], [the Python, 3.11 or later, for which to build and install the package lyapd])
AC_ARG_WITH([python], [AS_HELP_STRING([--without-python], [leave out the Python package])])
AC_PATH_PROG([PYTHON], [python3], [false], [/usr/bin:$PATH])
has_python=no
AS_IF([test "$with_python" != no && "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))'], [
    python_include=$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("include"))')
    other_flags=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS -idirafter $python_include"
    AC_CHECK_HEADER([Python.h], [has_python=yes PYTHON_CFLAGS="-idirafter $python_include"], [],
        [/* alone */])
    CPPFLAGS=$other_flags])
AS_CASE([$with_python,$has_python],
    [yes,no], [AC_MSG_ERROR([Python 3.11 or later, with its headers, is missing])],
    [,no], [AC_MSG_NOTICE([no headers of Python 3.11 or later: leaving out the Python package])])
AC_SUBST([PYTHON_CFLAGS])
AM_CONDITIONAL([HAS_PYTHON], [test "$has_python" = yes])

AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile lib/lyap.pc lib/lyapsim.pc])
AC_OUTPUT
