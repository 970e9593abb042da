libruntime_la_SOURCES += \
	lib/filter/barrier.c lib/filter/barrier.h \
	lib/filter/barrier_plan.c \
	lib/filter/filter.h \
	lib/filter/protection.c lib/filter/protection.h \
	lib/filter/safety_filter.c lib/filter/safety_filter.h
