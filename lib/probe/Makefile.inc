liblyap_la_SOURCES += lib/probe/formulas.c lib/probe/formulas.h lib/probe/probes.h
