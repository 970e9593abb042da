libruntime_la_SOURCES += \
	lib/life/duty.c lib/life/duty.h \
	lib/life/forecast.c lib/life/forecast.h \
	lib/life/life.c lib/life/life.h \
	lib/life/line_fit.c lib/life/line_fit.h \
	lib/life/rate_model.c lib/life/rate_model.h \
	lib/life/reservoir.c lib/life/reservoir.h \
	lib/life/rollout.c lib/life/rollout.h \
	lib/life/survey.c lib/life/survey.h \
	lib/life/wear_history.c lib/life/wear_history.h
