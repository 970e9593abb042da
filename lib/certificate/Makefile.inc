libruntime_la_SOURCES += \
	lib/certificate/conditions.c lib/certificate/conditions.h \
	lib/certificate/envelope.c lib/certificate/envelope.h \
	lib/certificate/evaluation.c lib/certificate/evaluation.h \
	lib/certificate/redesign.c lib/certificate/redesign.h \
	lib/certificate/region.h
