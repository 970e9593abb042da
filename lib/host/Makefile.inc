liboffline_a_SOURCES += lib/host/checkup.c lib/host/checkup.h lib/host/settings.c lib/host/trials.c
lyapctl_SOURCES += daemon/lyapctl/doctor.c
tests_run_suites_SOURCES += tests/unit/host.c
