lyapinclude_HEADERS += lib/include/lyap/step.h
liblyap_la_SOURCES += \
	lib/math/projection.c lib/math/projection.h \
	lib/guard/barrier.c lib/guard/barrier.h \
	lib/guard/barrier_plan.c \
	lib/guard/coasting.c lib/guard/coasting.h \
	lib/guard/controller.c lib/guard/controller.h \
	lib/guard/correction.c \
	lib/guard/diagnosis.c lib/guard/diagnosis.h \
	lib/guard/envelope.c lib/guard/envelope.h \
	lib/guard/estimator.c lib/guard/estimator.h \
	lib/guard/fields.c lib/guard/fields.h \
	lib/guard/filter.c lib/guard/filter.h \
	lib/guard/flat.h \
	lib/guard/frozen.c lib/guard/frozen.h \
	lib/guard/guard.h \
	lib/guard/intake.c lib/guard/intake.h \
	lib/guard/loop.c lib/guard/loop.h \
	lib/guard/margin.c lib/guard/margin.h \
	lib/guard/mismatch.c lib/guard/mismatch.h \
	lib/guard/noise.c lib/guard/noise.h \
	lib/guard/process.c \
	lib/guard/proved.c \
	lib/guard/protection.c lib/guard/protection.h \
	lib/guard/query.c lib/guard/query.h \
	lib/guard/ranges.c lib/guard/ranges.h \
	lib/guard/repair.c lib/guard/repair.h \
	lib/guard/setup.c lib/guard/setup.h \
	lib/guard/snapshot.c lib/guard/snapshot.h \
	lib/guard/state.c \
	lib/guard/step.c \
	lib/guard/supervisor.c lib/guard/supervisor.h \
	lib/guard/symptom.c lib/guard/symptom.h \
	lib/guard/validation.c lib/guard/validation.h
tests_run_suites_SOURCES += \
	tests/unit/projection.c \
	tests/loop/rig.c tests/loop/rig.h \
	tests/loop/conditions.c tests/loop/faults.c tests/loop/hostile.c \
	tests/loop/mismatch.c tests/loop/supervision.c
MANUAL += man/liblyap.3.md man/lyap-certificate.7.md man/lyap-controller.5.md
nobase_dist_pkgdata_DATA += conf/actuator.yaml
EXTRA_DIST += tests/plants/four-tanks.yaml tests/plants/pump.yaml
