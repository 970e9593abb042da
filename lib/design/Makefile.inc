liboffline_a_SOURCES += \
	lib/design/compress.c \
	lib/design/dense.c lib/design/dense.h \
	lib/design/design.c lib/design/design.h \
	lib/design/linear.c lib/design/linear.h \
	lib/design/modes.c lib/design/modes.h \
	lib/design/questions.c lib/design/questions.h \
	lib/design/review.c lib/design/review.h \
	lib/design/riccati.c lib/design/riccati.h \
	lib/design/setup.c lib/design/setup.h \
	lib/design/spacing.c lib/design/spacing.h \
	lib/sim/timing.c lib/sim/timing.h
lyapctl_SOURCES += \
	daemon/lyapctl/bench.c daemon/lyapctl/check.c daemon/lyapctl/design.c daemon/lyapctl/query.c
tests_run_suites_SOURCES += tests/unit/design.c
