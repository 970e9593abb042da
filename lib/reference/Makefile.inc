libruntime_la_SOURCES += \
	lib/reference/reference.c lib/reference/reference.h
