sbin_PROGRAMS += lyapd
lyapd_SOURCES = \
	daemon/lyapd/adviser.c daemon/lyapd/adviser.h \
	daemon/lyapd/aim.c daemon/lyapd/aim.h \
	daemon/lyapd/checks.c \
	daemon/lyapd/clerk.c \
	daemon/lyapd/commands.c \
	daemon/lyapd/control.c \
	daemon/lyapd/core.c daemon/lyapd/core.h \
	daemon/lyapd/daemon.c daemon/lyapd/daemon.h \
	daemon/lyapd/engine.c daemon/lyapd/engine.h \
	daemon/lyapd/fast.c daemon/lyapd/fast.h \
	daemon/lyapd/inheritance.c daemon/lyapd/inheritance.h \
	daemon/lyapd/intake.c daemon/lyapd/intake.h \
	daemon/lyapd/journal.c \
	daemon/lyapd/keeper.c \
	daemon/lyapd/alarms.c \
	daemon/lyapd/carryover.c daemon/lyapd/carryover.h \
	daemon/lyapd/main.c \
	daemon/lyapd/pace.c \
	daemon/lyapd/realtime.c daemon/lyapd/realtime.h \
	daemon/lyapd/reload.c \
	daemon/lyapd/seat.c daemon/lyapd/seat.h \
	daemon/lyapd/slow.c daemon/lyapd/slow.h \
	daemon/lyapd/watchers.c
lyapd_LDADD = liblyap.la $(CORE_LIBS) $(SYSTEMD_LIBS) $(EV_LIBS) -lm
lyapctl_SOURCES += \
	daemon/lyapctl/operate.c daemon/lyapctl/operate.h \
	daemon/lyapctl/reload.c \
	daemon/lyapctl/resume.c \
	daemon/lyapctl/set.c \
	daemon/lyapctl/status.c \
	daemon/lyapctl/stop.c
MANUAL += man/lyapd.8.md man/lyap-failures.7.md
examplesdir = $(pkgdatadir)/examples
dist_examples_SCRIPTS = scripts/examples/bridge.py scripts/examples/policy.py

# The daemon's tests mostly wait, so they are a program of their own, to run beside the others.
check_PROGRAMS += lyapd-watched daemon-suites
lyapd_watched_SOURCES = $(lyapd_SOURCES) tests/daemon/watch.c
lyapd_watched_LDADD = $(lyapd_LDADD)
lyapd_watched_LDFLAGS = -Wl,--wrap=fast_run,--wrap=slow_run
daemon_suites_SOURCES = \
	tests/daemon/access.c tests/daemon/alarms.c \
	tests/daemon/changes.c \
	tests/daemon/clocks.c \
	tests/daemon/frames.c \
	tests/daemon/latches.c \
	tests/daemon/logs.c \
	tests/daemon/network.c \
	tests/daemon/rig.c tests/daemon/rig.h \
	tests/daemon/senders.c \
	tests/suites.c
daemon_suites_LDADD = liblyap.la $(CORE_LIBS) $(CHECK_LIBS) -lm
TESTS += daemon-suites
TESTS += tests/system/operate.sh tests/system/orders.sh tests/system/time64.sh
EXTRA_DIST += tests/system/operate.sh tests/system/orders.sh tests/system/time64.sh \
	tests/service/waiter.c scripts/soak
