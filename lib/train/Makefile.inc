liboffline_a_SOURCES += \
	lib/train/assess.c lib/train/assess.h \
	lib/train/bptt.c lib/train/bptt.h \
	lib/train/budget.c lib/train/budget.h \
	lib/train/candidate.c lib/train/candidate.h \
	lib/train/checkpoint.c lib/train/checkpoint.h \
	lib/train/decay_loss.c lib/train/decay_loss.h \
	lib/train/experience.c lib/train/experience.h \
	lib/train/falsifier.c \
	lib/train/fixed_policy.c \
	lib/train/function.c lib/train/function.h \
	lib/train/gain_units.c lib/train/gain_units.h \
	lib/train/growing_icnn.c lib/train/growing_icnn.h \
	lib/train/growth.c lib/train/growth.h \
	lib/train/growth_anchor.c \
	lib/train/growth_failure.c lib/train/growth_failure.h \
	lib/train/growth_particle.c lib/train/growth_particle.h \
	lib/train/growth_sampler.c lib/train/growth_sampler.h \
	lib/train/growth_search.c lib/train/growth_search.h \
	lib/train/initial_quadratic.c lib/train/initial_quadratic.h \
	lib/train/inverse_quadratic.c lib/train/inverse_quadratic.h \
	lib/train/keep/barrier_loss.c lib/train/keep/barrier_loss.h \
	lib/train/keep/ellipsoid.c lib/train/keep/ellipsoid.h \
	lib/train/keep/episodes.c lib/train/keep/episodes.h \
	lib/train/keep/keep.c lib/train/keep/keep.h \
	lib/train/keep/lbfgs.c lib/train/keep/lbfgs.h \
	lib/train/keep/regulator.c lib/train/keep/regulator.h \
	lib/train/keep/verdict.c lib/train/keep/verdict.h \
	lib/train/learner.c \
	lib/train/loss.c lib/train/loss.h \
	lib/train/objective.c lib/train/objective.h \
	lib/train/offsets.c lib/train/offsets.h \
	lib/train/optimiser.c lib/train/optimiser.h \
	lib/train/parameters.c lib/train/parameters.h \
	lib/train/playback.c lib/train/playback.h \
	lib/train/probe_loss.c \
	lib/train/problem.c lib/train/problem.h \
	lib/train/problem_reader.c \
	lib/train/reach.c lib/train/reach.h \
	lib/train/region_volume.c \
	lib/train/rollout.c \
	lib/train/round.c lib/train/round.h \
	lib/train/saddle_step.c lib/train/saddle_step.h \
	lib/train/selection.c lib/train/selection.h \
	lib/train/starts.c lib/train/starts.h \
	lib/train/time_scales.c lib/train/time_scales.h \
	lib/train/train.c lib/train/train.h \
	lib/train/trainer.c lib/train/trainer.h \
	lib/train/validation.c lib/train/validation.h
