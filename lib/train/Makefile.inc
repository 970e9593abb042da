liboffline_a_SOURCES += \
	lib/train/adversary.c \
	lib/train/assess.c lib/train/assess.h \
	lib/train/bptt.c lib/train/bptt.h \
	lib/train/candidate.c lib/train/candidate.h \
	lib/train/checkpoint.c lib/train/checkpoint.h \
	lib/train/experience.c lib/train/experience.h \
	lib/train/function.c lib/train/function.h \
	lib/train/growth.c \
	lib/train/job.c lib/train/job.h \
	lib/train/metric.c lib/train/metric.h \
	lib/train/objective.c lib/train/objective.h \
	lib/train/offsets.c lib/train/offsets.h \
	lib/train/optimiser.c lib/train/optimiser.h \
	lib/train/parameters.c lib/train/parameters.h \
	lib/train/playback.c lib/train/playback.h \
	lib/train/problem.c lib/train/problem.h \
	lib/train/rollout.c \
	lib/train/round.c lib/train/round.h \
	lib/train/screening.c \
	lib/train/shape.c lib/train/shape.h \
	lib/train/train.c lib/train/train.h \
	lib/train/validation.c lib/train/validation.h \
	lib/train/violation.c lib/train/violation.h \
	lib/train/visit.c
