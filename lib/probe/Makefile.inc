libruntime_la_SOURCES += \
	lib/probe/compiled.c lib/probe/compiled.h \
	lib/probe/formulas.c lib/probe/formulas.h \
	lib/probe/probes.c lib/probe/probes.h \
	lib/probe/sampler.c lib/probe/sampler.h \
	lib/probe/world.c lib/probe/world.h
