libsimulation_la_SOURCES += \
	lib/linalg/dense.c lib/linalg/dense.h \
	lib/linalg/sensitivity.c lib/linalg/sensitivity.h
