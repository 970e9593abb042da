liboffline_a_SOURCES += \
	lib/math/interval.c lib/math/interval.h \
	lib/verify/bounder.h lib/verify/enclosure.c \
	lib/verify/curve.c lib/verify/curve.h \
	lib/verify/interval_bounder.c lib/verify/linear_bounder.c \
	lib/verify/tape.c lib/verify/tape.h
tests_run_suites_SOURCES += tests/unit/bounders.c tests/unit/interval.c
