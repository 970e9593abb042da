libruntime_la_SOURCES += \
	lib/probe/evaluation.c lib/probe/evaluation.h \
	lib/probe/formulas.c lib/probe/formulas.h \
	lib/probe/probes.c lib/probe/probes.h \
	lib/probe/scorer.c lib/probe/scorer.h \
	lib/probe/world.c lib/probe/world.h
