libruntime_la_SOURCES += \
	lib/model/grid.c lib/model/grid.h \
	lib/model/icnn.c lib/model/icnn.h \
	lib/model/imported.c lib/model/imported.h \
	lib/model/initialise.c lib/model/initialise.h \
	lib/model/local.c lib/model/local.h \
	lib/model/lqr_problem.c lib/model/lqr_problem.h \
	lib/model/model.c lib/model/model.h \
	lib/model/network.c lib/model/network.h \
	lib/model/operator.c lib/model/operator.h \
	lib/model/proof.c lib/model/proof.h \
	lib/model/quadratic.c lib/model/quadratic.h \
	lib/model/safetensors.c \
	lib/model/stored_graph.c lib/model/stored_graph.h \
	lib/model/weights.c lib/model/weights.h
