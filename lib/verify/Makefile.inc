liboffline_a_SOURCES += \
	lib/verify/ageing.c lib/verify/ageing.h \
	lib/verify/bounder.h \
	lib/verify/boxes.c \
	lib/verify/cells.c \
	lib/verify/condition.c lib/verify/condition.h \
	lib/verify/coordinates.c lib/verify/coordinates.h \
	lib/verify/curvature.c lib/verify/curvature.h \
	lib/verify/enclosure.c \
	lib/verify/engine.h \
	lib/verify/equilibrium_enclosure.c lib/verify/equilibrium_enclosure.h \
	lib/verify/exact.c lib/verify/exact.h \
	lib/verify/interval_bounder.c \
	lib/verify/linear_bounder.c \
	lib/verify/lmi.c lib/verify/lmi.h \
	lib/verify/screening.c lib/verify/screening.h \
	lib/verify/summary.c lib/verify/summary.h \
	lib/verify/verify.c lib/verify/verify.h
