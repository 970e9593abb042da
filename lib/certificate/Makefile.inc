libruntime_la_SOURCES += \
	lib/certificate/envelope.c lib/certificate/envelope.h
