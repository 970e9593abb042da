liboffline_a_SOURCES += \
	lib/math/interval.c lib/math/interval.h \
	lib/verify/bounder.h lib/verify/enclosure.c \
	lib/verify/curve.c lib/verify/curve.h \
	lib/verify/interval_bounder.c lib/verify/linear_bounder.c \
	lib/verify/tape.c lib/verify/tape.h
tests_run_suites_SOURCES += tests/unit/bounders.c tests/unit/interval.c
nobase_dist_pkgdata_DATA += conf/dc-motor.yaml conf/plants/dc-motor.yaml \
	conf/torque-pendulum.yaml conf/plants/torque-pendulum.yaml
