liboffline_a_SOURCES += \
	lib/linalg/dense.c lib/linalg/dense.h \
	lib/linalg/riccati.c lib/linalg/riccati.h
