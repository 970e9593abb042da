libruntime_la_SOURCES += \
	lib/graph/gradient.c \
	lib/graph/graph.c lib/graph/graph.h \
	lib/graph/inline.c \
	lib/graph/operation.c lib/graph/operation.h \
	lib/graph/operation_table.h \
	lib/graph/packed_weights.c lib/graph/packed_weights.h \
	lib/graph/program.c lib/graph/program.h \
	lib/graph/smooth.h \
	lib/graph/sparse_product.c \
	lib/graph/store.c
liboffline_a_SOURCES += \
	lib/graph/intervals/curve.c lib/graph/intervals/curve.h \
	lib/graph/intervals/tape.c lib/graph/intervals/tape.h \
	lib/graph/lanes/lanes.c lib/graph/lanes/lanes.h \
	lib/graph/lanes/listing.c lib/graph/lanes/listing.h \
	lib/graph/lanes/lowering.c
