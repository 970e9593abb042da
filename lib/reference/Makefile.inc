libruntime_la_SOURCES += \
	lib/reference/motion.c lib/reference/motion.h \
	lib/reference/reference.c lib/reference/reference.h \
	lib/reference/stream.c lib/reference/stream.h \
	lib/reference/tangent.c lib/reference/tangent.h
