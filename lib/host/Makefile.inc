liboffline_a_SOURCES += \
	lib/host/checkup.c lib/host/checkup.h \
	lib/host/settings.c \
	lib/host/trials.c
