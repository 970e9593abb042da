lyapd_SOURCES = \
	daemon/lyapd/adviser.c daemon/lyapd/adviser.h \
	daemon/lyapd/aim.c daemon/lyapd/aim.h \
	daemon/lyapd/alarms.c \
	daemon/lyapd/carryover.c daemon/lyapd/carryover.h \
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
	daemon/lyapd/main.c \
	daemon/lyapd/pace.c \
	daemon/lyapd/realtime.c daemon/lyapd/realtime.h \
	daemon/lyapd/reload.c \
	daemon/lyapd/seat.c daemon/lyapd/seat.h \
	daemon/lyapd/slow.c daemon/lyapd/slow.h \
	daemon/lyapd/watchers.c

sbin_PROGRAMS = lyapd
lyapd_LDADD = libruntime.la $(SYSTEMD_LIBS) $(EV_LIBS)
