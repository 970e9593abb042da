liboffline_a_SOURCES += \
	lib/design/compress.c \
	lib/design/dense.c lib/design/dense.h \
	lib/design/design.c lib/design/design.h \
	lib/design/linear.c lib/design/linear.h \
	lib/design/modes.c lib/design/modes.h \
	lib/design/riccati.c lib/design/riccati.h \
	lib/design/setup.c lib/design/setup.h \
	lib/design/spacing.c lib/design/spacing.h
lyapctl_SOURCES += daemon/lyapctl/design.c
