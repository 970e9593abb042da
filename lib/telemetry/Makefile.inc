libruntime_la_SOURCES += \
	lib/telemetry/csv.c lib/telemetry/csv.h \
	lib/telemetry/disk.c lib/telemetry/disk.h \
	lib/telemetry/export.c lib/telemetry/export.h \
	lib/telemetry/json_syntax.c \
	lib/telemetry/life_lines.c lib/telemetry/life_lines.h \
	lib/telemetry/lines.c lib/telemetry/lines.h \
	lib/telemetry/log.c lib/telemetry/log.h \
	lib/telemetry/log_table.c \
	lib/telemetry/plot_stream.c lib/telemetry/plot_stream.h \
	lib/telemetry/prometheus.c \
	lib/telemetry/reader.c lib/telemetry/reader.h \
	lib/telemetry/scan.c lib/telemetry/scan.h \
	lib/telemetry/shadow.c lib/telemetry/shadow.h \
	lib/telemetry/status.c lib/telemetry/status.h \
	lib/telemetry/summary.c lib/telemetry/summary.h \
	lib/telemetry/tail.c lib/telemetry/tail.h \
	lib/telemetry/tick.h
