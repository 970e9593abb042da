libruntime_la_SOURCES += \
	lib/plant/constraints.c lib/plant/constraints.h \
	lib/plant/curves.c lib/plant/curves.h \
	lib/plant/dynamics.h \
	lib/plant/equilibrium.c lib/plant/equilibrium.h \
	lib/plant/equilibrium_jacobian.c lib/plant/equilibrium_jacobian.h \
	lib/plant/file/constants.c \
	lib/plant/file/constraints.c \
	lib/plant/file/equations.c \
	lib/plant/file/input_curves.c \
	lib/plant/file/load.c \
	lib/plant/file/output_setpoints.c \
	lib/plant/file/outputs.c \
	lib/plant/file/parameters.c \
	lib/plant/file/reader.h \
	lib/plant/file/robot.c \
	lib/plant/file/robot_variables.c \
	lib/plant/file/sampled.c \
	lib/plant/file/variables.c \
	lib/plant/formula.c \
	lib/plant/friction.c lib/plant/friction.h \
	lib/plant/pitfalls.c lib/plant/pitfalls.h \
	lib/plant/plant.c lib/plant/plant.h \
	lib/plant/setpoints.c lib/plant/setpoints.h \
	lib/plant/robot/pose.c lib/plant/robot/pose.h \
	lib/plant/robot/robot.c lib/plant/robot/robot.h \
	lib/plant/robot/scalar.c lib/plant/robot/scalar.h \
	lib/plant/robot/spatial.c lib/plant/robot/spatial.h \
	lib/plant/robot/tree.c lib/plant/robot/tree.h \
	lib/plant/robot/urdf.c lib/plant/robot/urdf.h \
	lib/plant/robot/xml.c lib/plant/robot/xml.h \
	lib/plant/stepper.c lib/plant/stepper.h \
	lib/plant/stepper_columns.c \
	lib/plant/stepper_dense.c \
	lib/plant/stepper_graph.c \
	lib/plant/stepper_plan.c \
	lib/plant/stepper_scheme.h
