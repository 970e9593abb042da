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

AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile lib/lyap.pc])
AC_OUTPUT
