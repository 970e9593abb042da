liblyap_la_SOURCES += \
	lib/probe/formulas.c lib/probe/formulas.h \
	lib/probe/probes.c lib/probe/probes.h \
	lib/probe/scorer.c lib/probe/scorer.h \
	lib/probe/sight.c lib/probe/sight.h \
	lib/probe/world.c lib/probe/world.h
tests_run_suites_SOURCES += tests/loop/probes.c
MANUAL += man/lyap-probes.7.md
