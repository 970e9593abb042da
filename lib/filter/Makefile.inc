libruntime_la_SOURCES += \
	lib/filter/authority.c lib/filter/authority.h \
	lib/filter/backtrack.c \
	lib/filter/barrier.c lib/filter/barrier.h \
	lib/filter/brake.h \
	lib/filter/brake_gain.c \
	lib/filter/brake_input.c \
	lib/filter/brake_plan.c \
	lib/filter/coarse_step.c lib/filter/coarse_step.h \
	lib/filter/command_search.c lib/filter/command_search.h \
	lib/filter/filter.h \
	lib/filter/margins.c lib/filter/margins.h \
	lib/filter/protection.c lib/filter/protection.h \
	lib/filter/recovery.c lib/filter/recovery.h \
	lib/filter/region_search.c lib/filter/region_search.h \
	lib/filter/rollout.c lib/filter/rollout.h \
	lib/filter/rollout_adjoint.c \
	lib/filter/safety_filter.c lib/filter/safety_filter.h
