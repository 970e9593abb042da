liboffline_a_SOURCES += \
	lib/train/adversary.c \
	lib/train/assess.c lib/train/assess.h \
	lib/train/candidate.c lib/train/candidate.h \
	lib/train/checkpoint.c lib/train/checkpoint.h \
	lib/train/experience.c lib/train/experience.h \
	lib/train/function.c lib/train/function.h \
	lib/train/growth.c \
	lib/train/job.h \
	lib/train/lanes.c lib/train/lanes.h \
	lib/train/listing.c lib/train/listing.h \
	lib/train/lowering.c lib/train/lowering.h \
	lib/train/metric.c lib/train/metric.h \
	lib/train/objective.c lib/train/objective.h \
	lib/train/offsets.c lib/train/offsets.h \
	lib/train/optimiser.c lib/train/optimiser.h \
	lib/train/parameters.c lib/train/parameters.h \
	lib/train/playback.c lib/train/playback.h \
	lib/train/problem.c lib/train/problem.h \
	lib/train/recurrence.c lib/train/recurrence.h \
	lib/train/rollout.c \
	lib/train/round.c lib/train/round.h \
	lib/train/screening.c \
	lib/train/shape.c lib/train/shape.h \
	lib/train/train.c lib/train/train.h \
	lib/train/tryout.c lib/train/tryout.h \
	lib/train/violation.c lib/train/violation.h \
	lib/train/visit.c
lyapctl_SOURCES += daemon/lyapctl/train.c
nobase_dist_pkgdata_DATA += conf/models/actuator.safetensors
tests_run_suites_SOURCES += tests/loop/shipped.c tests/loop/training.c tests/unit/lanes.c
MANUAL += man/lyapctl-train.1.md
