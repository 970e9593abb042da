lyapinclude_HEADERS += lib/include/lyap/load.h
liblyap_la_SOURCES += \
	lib/record/assembly.c lib/record/assembly.h \
	lib/record/csv.c lib/record/csv.h \
	lib/record/designer.c lib/record/designer.h \
	lib/record/disk.c lib/record/disk.h \
	lib/record/format2.c lib/record/format2.h \
	lib/record/lines.c lib/record/lines.h \
	lib/record/load.c \
	lib/record/log.c lib/record/log.h \
	lib/record/prometheus.c \
	lib/record/reader.c lib/record/reader.h \
	lib/record/recorder.c lib/record/recorder.h \
	lib/record/recording.c lib/record/recording.h \
	lib/record/reel.c lib/record/reel.h \
	lib/record/replay.c lib/record/replay.h \
	lib/record/row.c lib/record/row.h \
	lib/record/scan.c lib/record/scan.h \
	lib/record/shadow.c lib/record/shadow.h \
	lib/record/status.c lib/record/status.h \
	lib/record/syntax.c lib/record/syntax.h \
	lib/record/tail.c lib/record/tail.h \
	lib/record/tick.h
lyapctl_SOURCES += \
	daemon/lyapctl/export.c \
	daemon/lyapctl/record.c \
	daemon/lyapctl/replay.c \
	daemon/lyapctl/tail.c
tests_run_suites_SOURCES += tests/loop/fields.c tests/loop/recordings.c tests/unit/shares.c
TESTS += tests/system/stored.sh
EXTRA_DIST += tests/recordings/store tests/recordings/format-2.lyrec tests/system/stored.sh \
	$(addprefix tests/stored/,make rod.yaml rod-plant.yaml rod-scenario.yaml 0.1.0)
MANUAL += man/lyap-telemetry.7.md
