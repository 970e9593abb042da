liboffline_a_SOURCES += \
	lib/fit/alarms.c lib/fit/alarms.h \
	lib/fit/allowances.c lib/fit/allowances.h \
	lib/fit/columns.c lib/fit/columns.h \
	lib/fit/csv_log.c \
	lib/fit/daemon_log.c \
	lib/fit/dataset.c lib/fit/dataset.h \
	lib/fit/findings.c lib/fit/findings.h \
	lib/fit/fit.c lib/fit/fit.h \
	lib/fit/intervals.c lib/fit/intervals.h \
	lib/fit/optimiser.c lib/fit/optimiser.h \
	lib/fit/plant_text.c lib/fit/plant_text.h \
	lib/fit/predictor.c lib/fit/predictor.h \
	lib/fit/problem.c lib/fit/problem.h \
	lib/fit/readers.h \
	lib/fit/rows.c \
	lib/fit/score.c lib/fit/score.h \
	lib/fit/transition.c lib/fit/transition.h
