lyapd_SOURCES = \
	daemon/lyapd/alarms.c daemon/lyapd/alarms.h \
	daemon/lyapd/arbiter.c daemon/lyapd/arbiter.h \
	daemon/lyapd/clock_modes.c \
	daemon/lyapd/commands.c daemon/lyapd/commands.h \
	daemon/lyapd/control.c daemon/lyapd/control.h \
	daemon/lyapd/daemon.c daemon/lyapd/daemon.h \
	daemon/lyapd/fast.c daemon/lyapd/fast.h \
	daemon/lyapd/flight_recorder.c daemon/lyapd/flight_recorder.h \
	daemon/lyapd/frame_rate.c daemon/lyapd/frame_rate.h \
	daemon/lyapd/identity.c daemon/lyapd/identity.h \
	daemon/lyapd/latest.c daemon/lyapd/latest.h \
	daemon/lyapd/life_file.c daemon/lyapd/life_file.h \
	daemon/lyapd/life_watch.c daemon/lyapd/life_watch.h \
	daemon/lyapd/loaded_controller.c daemon/lyapd/loaded_controller.h \
	daemon/lyapd/main.c \
	daemon/lyapd/persistence.c daemon/lyapd/persistence.h \
	daemon/lyapd/policy_link.c daemon/lyapd/policy_link.h \
	daemon/lyapd/ramp.c daemon/lyapd/ramp.h \
	daemon/lyapd/realtime.c daemon/lyapd/realtime.h \
	daemon/lyapd/receiver.c daemon/lyapd/receiver.h \
	daemon/lyapd/reload.c daemon/lyapd/reload.h \
	daemon/lyapd/reload_checks.c daemon/lyapd/reload_checks.h \
	daemon/lyapd/ring_drain.c daemon/lyapd/ring_drain.h \
	daemon/lyapd/setpoint_source.c daemon/lyapd/setpoint_source.h \
	daemon/lyapd/shared.c daemon/lyapd/shared.h \
	daemon/lyapd/slow.c daemon/lyapd/slow.h \
	daemon/lyapd/state_file.c daemon/lyapd/state_file.h \
	daemon/lyapd/telemetry.c daemon/lyapd/telemetry.h \
	daemon/lyapd/tick_packing.c daemon/lyapd/tick_packing.h \
	daemon/lyapd/trend.c daemon/lyapd/trend.h \
	daemon/lyapd/watchdog.c daemon/lyapd/watchdog.h

sbin_PROGRAMS = lyapd
lyapd_LDADD = libruntime.la $(SYSTEMD_LIBS) $(EV_LIBS)
