libruntime_la_SOURCES += \
	lib/plant/balance.c lib/plant/balance.h \
	lib/plant/constants.c \
	lib/plant/discretisation.c lib/plant/discretisation.h \
	lib/plant/dynamics.h \
	lib/plant/equations.c \
	lib/plant/equilibrium.c lib/plant/equilibrium.h \
	lib/plant/expression.c \
	lib/plant/friction.c lib/plant/friction.h \
	lib/plant/load.c \
	lib/plant/map.c lib/plant/map.h \
	lib/plant/outputs.c \
	lib/plant/plant.c lib/plant/plant.h \
	lib/plant/reader.h \
	lib/plant/scheme.h \
	lib/plant/stepper.c lib/plant/stepper.h \
	lib/plant/stepper_columns.c \
	lib/plant/stepper_graph.c \
	lib/plant/stepper_plan.c \
	lib/plant/table.c lib/plant/table.h \
	lib/plant/variables.c
