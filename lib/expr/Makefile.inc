libruntime_la_SOURCES += \
	lib/expr/circuit.c lib/expr/circuit.h \
	lib/expr/expand.c lib/expr/expand.h \
	lib/expr/jacobian_tape.c lib/expr/jacobian_tape.h \
	lib/expr/lowering.c lib/expr/lowering.h \
	lib/expr/map.c lib/expr/map.h \
	lib/expr/map_build.c \
	lib/expr/map_graph.c \
	lib/expr/normal_form.c lib/expr/normal_form.h \
	lib/expr/parser.c lib/expr/parser.h \
	lib/expr/rewriting.c lib/expr/rewriting.h \
	lib/expr/scope.c lib/expr/scope.h \
	lib/expr/sweeps.c lib/expr/sweeps.h \
	lib/expr/terms.c lib/expr/terms.h \
	lib/expr/value_tape.c lib/expr/value_tape.h
