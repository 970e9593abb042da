lyapctl_SOURCES = \
	daemon/lyapctl/bench.c \
	daemon/lyapctl/check.c \
	daemon/lyapctl/command.c daemon/lyapctl/command.h \
	daemon/lyapctl/design.c \
	daemon/lyapctl/doctor.c \
	daemon/lyapctl/eval.c \
	daemon/lyapctl/export.c \
	daemon/lyapctl/fit.c \
	daemon/lyapctl/init.c \
	daemon/lyapctl/main.c \
	daemon/lyapctl/operate.c daemon/lyapctl/operate.h \
	daemon/lyapctl/probe.c \
	daemon/lyapctl/query.c \
	daemon/lyapctl/replay.c \
	daemon/lyapctl/report.c \
	daemon/lyapctl/sim.c \
	daemon/lyapctl/sim_display.c daemon/lyapctl/sim_display.h \
	daemon/lyapctl/status.c \
	daemon/lyapctl/tail.c \
	daemon/lyapctl/train.c \
	daemon/lyapctl/verify.c

bin_PROGRAMS = lyapctl
lyapctl_LDADD = $(OFFLINE_LIBS)

# lyapctl init carries its files as C strings, so that it works before it is installed.
STARTERS = conf/starter/plant.yaml conf/starter/controller.yaml conf/starter/scenario.yaml
EXTRA_DIST += $(STARTERS)
CLEANFILES += starter.inc
daemon/lyapctl/init.$(OBJEXT): starter.inc
starter.inc: $(STARTERS)
	$(AM_V_GEN)for file in $^; do \
		echo "{\"$${file##*/}\"," && sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' "$$file" && echo "},"; \
	done > $@
