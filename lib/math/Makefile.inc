libruntime_la_SOURCES += \
	lib/math/balancing.c lib/math/balancing.h \
	lib/math/discretisation.c lib/math/discretisation.h \
	lib/math/interval.c lib/math/interval.h \
	lib/math/kernels.c lib/math/kernels.h \
	lib/math/lane_kernels.h \
	lib/math/logarithm.c lib/math/logarithm.h \
	lib/math/normal.c lib/math/normal.h \
	lib/math/qp.c lib/math/qp.h \
	lib/math/qp_active_set.c lib/math/qp_active_set.h \
	lib/math/riccati.c lib/math/riccati.h \
	lib/math/scratch_algebra.c lib/math/scratch_algebra.h \
	lib/math/solve.c lib/math/solve.h \
	lib/math/sparse.c lib/math/sparse.h \
	lib/math/sparse_runs.c \
	lib/math/tangent_kernel.h \
	lib/math/updated_qr.c lib/math/updated_qr.h \
	lib/math/vector.h

# The same sources once for each vector target. Only here may a multiply and an add fuse.
VECTOR_CODE = lib/math/block_matmul.c lib/math/lane_kernels.c lib/math/tangent_kernel.c \
	lib/math/target.h lib/math/target_doubles.h lib/math/vector.c
VECTOR_CFLAGS = $(AM_CFLAGS) -ffp-contract=fast
noinst_LTLIBRARIES += libbaseline.la
libruntime_la_LIBADD += libbaseline.la
libbaseline_la_SOURCES = $(VECTOR_CODE)
libbaseline_la_CFLAGS = $(VECTOR_CFLAGS)
if X86_64
noinst_LTLIBRARIES += libavx2.la libavx512.la
libruntime_la_LIBADD += libavx2.la libavx512.la
libavx2_la_SOURCES = $(VECTOR_CODE)
libavx2_la_CFLAGS = $(VECTOR_CFLAGS) -mavx2 -mfma -DLYAP_TARGET_AVX2
libavx512_la_SOURCES = $(VECTOR_CODE)
libavx512_la_CFLAGS = $(VECTOR_CFLAGS) -mavx512f -mavx512dq -mavx512vl -mfma -DLYAP_TARGET_AVX512
endif
