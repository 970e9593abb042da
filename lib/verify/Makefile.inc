liboffline_a_SOURCES += \
	lib/math/interval.c lib/math/interval.h \
	lib/verify/ageing.c lib/verify/ageing.h \
	lib/verify/bounder.h lib/verify/enclosure.c \
	lib/verify/chart.c lib/verify/chart.h \
	lib/verify/condition.c lib/verify/condition.h \
	lib/verify/curvature.c lib/verify/curvature.h \
	lib/verify/curve.c lib/verify/curve.h \
	lib/verify/engine.h lib/verify/boxes.c lib/verify/cells.c \
	lib/verify/exact.c lib/verify/exact.h \
	lib/verify/inequality.c lib/verify/inequality.h \
	lib/verify/interval_bounder.c lib/verify/linear_bounder.c \
	lib/verify/rest.c lib/verify/rest.h \
	lib/verify/screening.c lib/verify/screening.h \
	lib/verify/summary.c lib/verify/summary.h \
	lib/verify/tape.c lib/verify/tape.h \
	lib/verify/verify.c lib/verify/verify.h
lyapctl_SOURCES += daemon/lyapctl/probe.c daemon/lyapctl/verify.c
tests_run_suites_SOURCES += tests/unit/bounders.c tests/unit/interval.c tests/unit/verify.c \
	tests/unit/proofs.c tests/unit/proofs.h tests/loop/regions.c
TESTS += tests/system/proofs.sh tests/system/verify.sh
EXTRA_DIST += tests/system/proofs.sh tests/system/verify.sh tests/stored/proof-1
nobase_dist_pkgdata_DATA += conf/dc-motor.yaml conf/plants/dc-motor.yaml \
	conf/torque-pendulum.yaml conf/plants/torque-pendulum.yaml
MANUAL += man/lyapctl-verify.1.md
