liblyap_la_SOURCES += \
	lib/record/reader.c lib/record/reader.h \
	lib/record/scan.c lib/record/scan.h
MANUAL += man/lyap-telemetry.7.md
