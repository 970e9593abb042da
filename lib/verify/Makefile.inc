liboffline_a_SOURCES += \
	lib/verify/ageing.c lib/verify/ageing.h \
	lib/verify/bounder.h \
	lib/verify/box_claim.c lib/verify/box_claim.h \
	lib/verify/box_prover.c \
	lib/verify/branching.c \
	lib/verify/check/backup.c lib/verify/check/backup.h \
	lib/verify/check/cause.c lib/verify/check/cause.h \
	lib/verify/check/decay.c lib/verify/check/decay.h \
	lib/verify/check/details.c lib/verify/check/details.h \
	lib/verify/check/local.c lib/verify/check/local.h \
	lib/verify/check/trial.c lib/verify/check/trial.h \
	lib/verify/check/verdict.c lib/verify/check/verdict.h \
	lib/verify/claim.c lib/verify/claim.h \
	lib/verify/coordinates.c lib/verify/coordinates.h \
	lib/verify/cutting_planes.c lib/verify/cutting_planes.h \
	lib/verify/enclosure.c \
	lib/verify/equilibrium_enclosure.c lib/verify/equilibrium_enclosure.h \
	lib/verify/exact.c lib/verify/exact.h \
	lib/verify/falsifier.c lib/verify/falsifier.h \
	lib/verify/feedback.c lib/verify/feedback.h \
	lib/verify/hessian_enclosure.c lib/verify/hessian_enclosure.h \
	lib/verify/inclusion.c lib/verify/inclusion.h \
	lib/verify/interval_bounder.c \
	lib/verify/jacobian_enclosure.c lib/verify/jacobian_enclosure.h \
	lib/verify/linear_bounder.c \
	lib/verify/lmi.c lib/verify/lmi.h \
	lib/verify/lmi_prover.c \
	lib/verify/multipliers.c lib/verify/multipliers.h \
	lib/verify/prover.h \
	lib/verify/query.c lib/verify/query.h \
	lib/verify/rays.c lib/verify/rays.h \
	lib/verify/sampling.c lib/verify/sampling.h \
	lib/verify/screening.c lib/verify/screening.h \
	lib/verify/summary.c lib/verify/summary.h \
	lib/verify/theorem.c lib/verify/theorem.h \
	lib/verify/verify.c lib/verify/verify.h \
	lib/verify/volume.c lib/verify/volume.h
