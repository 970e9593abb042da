liboffline_a_SOURCES += \
	lib/sim/baseline.c lib/sim/baseline.h \
	lib/sim/campaign.c lib/sim/campaign.h \
	lib/sim/classic.c lib/sim/classic.h \
	lib/sim/draw.c lib/sim/draw.h \
	lib/sim/episode.c lib/sim/episode.h \
	lib/sim/feedback.c lib/sim/feedback.h \
	lib/sim/formula.c lib/sim/formula.h \
	lib/sim/incident.c lib/sim/incident.h \
	lib/sim/integrator.c lib/sim/integrator.h \
	lib/sim/live.c lib/sim/live.h \
	lib/sim/machine.c lib/sim/machine.h \
	lib/sim/proposer.c lib/sim/proposer.h \
	lib/sim/results.c lib/sim/results.h \
	lib/sim/results_json.c \
	lib/sim/scenario.c lib/sim/scenario.h \
	lib/sim/score.c lib/sim/score.h \
	lib/sim/sheet.c lib/sim/sheet.h \
	lib/sim/trace.c lib/sim/trace.h
lyapctl_SOURCES += daemon/lyapctl/eval.c daemon/lyapctl/sim.c
tests_run_suites_SOURCES += tests/unit/machine.c tests/loop/benchmark.c tests/loop/episode.c
TESTS += tests/system/eval.sh tests/system/lockstep.sh
EXTRA_DIST += \
	man/results.svg scripts/demo scripts/reproduce \
	scripts/results/figures.jq scripts/results/fill.jq \
	scripts/results/goals.json scripts/results/page.md \
	tests/system/eval.sh tests/system/lockstep.sh
MANUAL += man/lyapctl.1.md man/lyap-scenario.5.md man/lyap-results.7.md
nobase_dist_pkgdata_DATA += \
	conf/scenarios/a.yaml conf/scenarios/b.yaml conf/scenarios/c.yaml \
	conf/scenarios/baselines.yaml conf/scenarios/day.yaml conf/scenarios/fresh.yaml
