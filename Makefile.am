ACLOCAL_AMFLAGS = -I .aux/m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/lib -I$(srcdir)/lib/include -I$(srcdir)/daemon \
	-I$(srcdir)/tests -DLYAP_BINDIR='"$(bindir)"' \
	$(CORE_CFLAGS) $(SYSTEMD_CFLAGS) $(BLAS_CFLAGS) $(PROTOBUF_CFLAGS) $(CHECK_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -fno-math-errno -fno-trapping-math -fopenmp-simd \
	-fno-semantic-interposition \
	-Wall -Wextra -Wshadow -Wformat=2 -Wundef \
	-Wstrict-prototypes -Wmissing-prototypes -Wvla -Wwrite-strings $(WERROR)

# The installed library: all that runs beside a machine. It never links BLAS.
lib_LTLIBRARIES = liblyap.la
liblyap_la_SOURCES =
# Calls inside the library go straight to their targets.
liblyap_la_LDFLAGS = -version-info 1:0:0 -Wl,-Bsymbolic-functions
liblyap_la_LIBADD = $(CORE_LIBS) -lm
lyapincludedir = $(includedir)/lyap
lyapinclude_HEADERS =
pkgconfig_DATA = lib/lyap.pc

# Design, simulation, training, proofs and reports.
noinst_LIBRARIES = liboffline.a
liboffline_a_SOURCES =
OFFLINE_LIBS = liboffline.a liblyap.la $(BLAS_LIBS) $(PROTOBUF_LIBS) $(CORE_LIBS) -lm

bin_PROGRAMS = lyapctl
lyapctl_SOURCES = daemon/lyapctl/main.c daemon/lyapctl/command.c daemon/lyapctl/command.h
lyapctl_LDADD = $(OFFLINE_LIBS)

# One program holds every check suite; `tests/run-suites NAME...` runs some of them.
check_PROGRAMS = tests/run-suites
tests_run_suites_SOURCES = tests/suites.c tests/suites.h
tests_run_suites_LDADD = $(OFFLINE_LIBS) $(CHECK_LIBS)
TESTS = tests/run-suites
TEST_EXTENSIONS = .sh
AM_TESTS_ENVIRONMENT = export LYAP_SOURCE='$(abs_srcdir)' LYAP_BUILD='$(abs_builddir)';

sbin_PROGRAMS =
EXTRA_PROGRAMS =
noinst_LTLIBRARIES =
BUILT_SOURCES =
MANUAL =
man_MANS = $(MANUAL:.md=)
nobase_dist_pkgdata_DATA =
EXTRA_DIST = $(MANUAL)
CLEANFILES = $(man_MANS)

man/%: man/%.md
	$(AM_V_GEN)$(MKDIR_P) man && $(LOWDOWN) -s -Tman -M source="lyapd $(VERSION)" -o $@ $<

# Each part lists its own sources, subcommands, tests, manual pages and data.
include lib/base/Makefile.inc
include lib/math/Makefile.inc
include lib/config/Makefile.inc
include lib/graph/Makefile.inc
include lib/plant/Makefile.inc
include lib/model/Makefile.inc
include lib/guard/Makefile.inc
include lib/probe/Makefile.inc
include lib/wire/Makefile.inc
include lib/transport/Makefile.inc
include lib/record/Makefile.inc
include lib/design/Makefile.inc
include lib/sim/Makefile.inc
include lib/train/Makefile.inc
include lib/verify/Makefile.inc
include lib/report/Makefile.inc
include lib/host/Makefile.inc
include daemon/lyapd/Makefile.inc
include conf/Makefile.inc
include scripts/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/service/Makefile.inc
