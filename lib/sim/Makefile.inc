libsimulation_la_SOURCES += \
	lib/sim/baseline.c lib/sim/baseline.h \
	lib/sim/baseline_law.c lib/sim/baseline_law.h \
	lib/sim/campaign.c lib/sim/campaign.h \
	lib/sim/draw.c lib/sim/draw.h \
	lib/sim/episode.c lib/sim/episode.h \
	lib/sim/event.c lib/sim/event.h \
	lib/sim/formula.c lib/sim/formula.h \
	lib/sim/integrator.c lib/sim/integrator.h \
	lib/sim/live.c lib/sim/live.h \
	lib/sim/machine.c lib/sim/machine.h \
	lib/sim/results.c lib/sim/results.h \
	lib/sim/results_json.c \
	lib/sim/results_table.c lib/sim/results_table.h \
	lib/sim/scenario.c lib/sim/scenario.h \
	lib/sim/score.c lib/sim/score.h \
	lib/sim/sensors.c lib/sim/sensors.h \
	lib/sim/simulator.c \
	lib/sim/test_policy.c lib/sim/test_policy.h \
	lib/sim/timing.c lib/sim/timing.h \
	lib/sim/trace.c lib/sim/trace.h \
	lib/sim/truth.c lib/sim/truth.h
