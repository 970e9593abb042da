ACLOCAL_AMFLAGS = -I .aux/m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/lib -I$(srcdir)/lib/include -I$(srcdir)/daemon \
	-I$(srcdir)/tests -DLYAP_BINDIR='"$(bindir)"' \
	$(CORE_CFLAGS) $(SYSTEMD_CFLAGS) $(BLAS_CFLAGS) $(PROTOBUF_CFLAGS) $(CHECK_CFLAGS) \
	$(PYTHON_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -fno-math-errno -fno-trapping-math -fopenmp-simd \
	-fno-semantic-interposition \
	-Wall -Wextra -Wshadow -Wformat=2 -Wundef \
	-Wstrict-prototypes -Wmissing-prototypes -Wvla -Wwrite-strings $(WERROR)

# All that runs beside a machine. It never links BLAS. The programs link it statically.
noinst_LTLIBRARIES = libruntime.la
libruntime_la_SOURCES =
libruntime_la_LIBADD = $(CORE_LIBS) -lm

# Design and simulation, which need BLAS.
noinst_LTLIBRARIES += libsimulation.la
libsimulation_la_SOURCES =
libsimulation_la_LIBADD = $(BLAS_LIBS)

# Import, fitting, training, proofs and reports.
noinst_LIBRARIES = liboffline.a
liboffline_a_SOURCES =
OFFLINE_LIBS = liboffline.a libsimulation.la libruntime.la $(PROTOBUF_LIBS)

# The installed libraries export only their public interface. The second needs the first's private
# functions, so it holds a copy of it, and exports both interfaces.
lib_LTLIBRARIES = liblyap.la liblyapsim.la
SHARED_LDFLAGS = -Wl,-Bsymbolic-functions,--gc-sections
liblyap_la_SOURCES =
liblyap_la_LIBADD = libruntime.la
liblyap_la_LDFLAGS = $(SHARED_LDFLAGS) -version-info 1:0:0 -export-symbols $(srcdir)/lib/lyap.sym
EXTRA_liblyap_la_DEPENDENCIES = lib/lyap.sym
liblyapsim_la_SOURCES =
liblyapsim_la_LIBADD = libsimulation.la libruntime.la
liblyapsim_la_LDFLAGS = $(SHARED_LDFLAGS) -version-info 0:0:0 -export-symbols both.sym
EXTRA_liblyapsim_la_DEPENDENCIES = both.sym
both.sym: lib/lyap.sym lib/lyapsim.sym
	$(AM_V_GEN)cat $^ > $@
lyapincludedir = $(includedir)/lyap
lyapinclude_HEADERS = $(addprefix lib/include/lyap/,bridge.h describe.h design.h error.h load.h \
	log.h loop.h query.h simulator.h step.h)
pkgconfig_DATA = lib/lyap.pc lib/lyapsim.pc

EXTRA_PROGRAMS =
EXTRA_DIST = lib/lyap.sym lib/lyapsim.sym pyproject.toml lib/python/wheel_backend.py
CLEANFILES = both.sym

# Each folder lists its own files. Those of lib/ are in the order of .ci/layers.
include lib/base/Makefile.inc
include lib/math/Makefile.inc
include lib/config/Makefile.inc
include lib/graph/Makefile.inc
include lib/expr/Makefile.inc
include lib/plant/Makefile.inc
include lib/reference/Makefile.inc
include lib/model/Makefile.inc
include lib/certificate/Makefile.inc
include lib/estimator/Makefile.inc
include lib/filter/Makefile.inc
include lib/supervisor/Makefile.inc
include lib/controller/Makefile.inc
include lib/life/Makefile.inc
include lib/probe/Makefile.inc
include lib/wire/Makefile.inc
include lib/transport/Makefile.inc
include lib/telemetry/Makefile.inc
include lib/recording/Makefile.inc
include lib/linalg/Makefile.inc
include lib/design/Makefile.inc
include lib/sim/Makefile.inc
include lib/fit/Makefile.inc
include lib/train/Makefile.inc
include lib/verify/Makefile.inc
include lib/report/Makefile.inc
include lib/host/Makefile.inc
include lib/python/Makefile.inc
include daemon/lyapd/Makefile.inc
include daemon/lyapctl/Makefile.inc
include conf/Makefile.inc
include man/Makefile.inc
include scripts/Makefile.inc
include tests/Makefile.inc
