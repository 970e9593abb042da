libruntime_la_SOURCES += \
	lib/estimator/coasting.c lib/estimator/coasting.h \
	lib/estimator/confinement.c lib/estimator/confinement.h \
	lib/estimator/covariance.c lib/estimator/covariance.h \
	lib/estimator/disturbance_choice.c \
	lib/estimator/disturbance_plan.h \
	lib/estimator/disturbance_tuning.c \
	lib/estimator/disturbances.c lib/estimator/disturbances.h \
	lib/estimator/error_bound.c lib/estimator/error_bound.h \
	lib/estimator/estimator.c lib/estimator/estimator.h \
	lib/estimator/frozen.c lib/estimator/frozen.h \
	lib/estimator/health.h \
	lib/estimator/innovations.c lib/estimator/innovations.h \
	lib/estimator/kalman.c lib/estimator/kalman.h \
	lib/estimator/measurement_update.c lib/estimator/measurement_update.h \
	lib/estimator/memory.h \
	lib/estimator/model_check.c lib/estimator/model_check.h \
	lib/estimator/output.c lib/estimator/output.h \
	lib/estimator/queue.c lib/estimator/queue.h \
	lib/estimator/ranges.c lib/estimator/ranges.h \
	lib/estimator/reading.h \
	lib/estimator/stall.c lib/estimator/stall.h \
	lib/estimator/time_update.c lib/estimator/time_update.h \
	lib/estimator/timeline.c lib/estimator/timeline.h \
	lib/estimator/validation.c lib/estimator/validation.h
