# scripts/bench builds these. PEERS is the folder in which it installed ONNX Runtime.
EXTRA_PROGRAMS += bench-contest bench-dynamics bench-probe
CLEANFILES += bench-contest bench-dynamics bench-probe
bench_contest_SOURCES = \
	scripts/benchmark/contest.c scripts/benchmark/contest.h \
	scripts/benchmark/onnxruntime.c scripts/benchmark/ours.c scripts/benchmark/plain.c
bench_contest_LDADD = $(OFFLINE_LIBS) $(PEERS)/lib/libonnxruntime.so
bench_contest_LDFLAGS = -Wl,-rpath,$(PEERS)/lib,-rpath-link,$(PEERS)/lib
scripts/benchmark/onnxruntime.o: AM_CPPFLAGS += -idirafter $(PEERS)/include
# Flags that lyapd denies itself, so that this peer gets the C library's vector tanh and exp.
scripts/benchmark/plain.o: CFLAGS += -O3 -march=native -ffast-math
bench_dynamics_SOURCES = scripts/benchmark/dynamics.c
bench_dynamics_LDADD = $(OFFLINE_LIBS)
bench_probe_SOURCES = scripts/benchmark/probe.c
bench_probe_LDADD = $(OFFLINE_LIBS)
EXTRA_LTLIBRARIES = bench-stepper.la
CLEANFILES += bench-stepper.la
bench_stepper_la_SOURCES = scripts/benchmark/stepper.c
bench_stepper_la_LIBADD = liblyapsim.la
bench_stepper_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir)

EXTRA_DIST += scripts/bench $(addprefix scripts/benchmark/bench_,daemon.py formulas.py growth.py \
	main.py offline.py peers.py python.py race.py robots.py tools.py) scripts/benchmark/step_race.py
EXTRA_DIST += $(addprefix scripts/benchmark/robot_,casadi.py cases.py race.py tree.py)
