liblyap_la_SOURCES += \
	lib/graph/gradient.c \
	lib/graph/graph.c lib/graph/graph.h \
	lib/graph/inline.c \
	lib/graph/operation.c lib/graph/operation.h \
	lib/graph/program.c lib/graph/program.h \
	lib/graph/smooth.h \
	lib/graph/store.c lib/graph/store.h
tests_run_suites_SOURCES += tests/unit/graph.c
