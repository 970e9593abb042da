lyapinclude_HEADERS += lib/include/lyap/step.h
liblyap_la_SOURCES += \
	lib/math/projection.c lib/math/projection.h \
	lib/guard/supervisor.c lib/guard/supervisor.h
tests_run_suites_SOURCES += \
	tests/unit/projection.c
MANUAL += man/lyap-certificate.7.md man/lyap-controller.5.md
