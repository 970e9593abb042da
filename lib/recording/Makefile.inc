libruntime_la_SOURCES += \
	lib/recording/format2.c lib/recording/format2.h \
	lib/recording/recorder.c lib/recording/recorder.h \
	lib/recording/recording.c lib/recording/recording.h \
	lib/recording/replay.c lib/recording/replay.h \
	lib/recording/row.c lib/recording/row.h \
	lib/recording/segments.c lib/recording/segments.h
