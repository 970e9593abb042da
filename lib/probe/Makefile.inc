libruntime_la_SOURCES += \
	lib/probe/closed_loop.c lib/probe/closed_loop.h \
	lib/probe/compiled.c lib/probe/compiled.h \
	lib/probe/formulas.c lib/probe/formulas.h \
	lib/probe/probes.c lib/probe/probes.h \
	lib/probe/sampler.c lib/probe/sampler.h
