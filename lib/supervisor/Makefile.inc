libruntime_la_SOURCES += \
	lib/supervisor/supervisor.c lib/supervisor/supervisor.h \
	lib/supervisor/symptom.c lib/supervisor/symptom.h
