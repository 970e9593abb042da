liblyap_la_SOURCES += \
	lib/plant/algebra.c lib/plant/algebra.h \
	lib/plant/balance.c lib/plant/balance.h \
	lib/plant/constants.c \
	lib/plant/dynamics.h \
	lib/plant/equations.c \
	lib/plant/equilibrium.c \
	lib/plant/expand.c lib/plant/expand.h \
	lib/plant/expression.c \
	lib/plant/flow.c lib/plant/flow.h \
	lib/plant/friction.c lib/plant/friction.h \
	lib/plant/load.c \
	lib/plant/map.c lib/plant/map.h \
	lib/plant/outputs.c \
	lib/plant/plant.c lib/plant/plant.h \
	lib/plant/reader.h \
	lib/plant/scheme.h \
	lib/plant/scope.c lib/plant/scope.h \
	lib/plant/sparse.c lib/plant/sparse.h \
	lib/plant/stepper.c \
	lib/plant/stepper_columns.c lib/plant/stepper.h \
	lib/plant/stepper_graph.c \
	lib/plant/stepper_plan.c \
	lib/plant/syntax.c lib/plant/syntax.h \
	lib/plant/strokes.c lib/plant/strokes.h \
	lib/plant/table.c lib/plant/table.h \
	lib/plant/terms.c lib/plant/terms.h \
	lib/plant/variables.c
tests_run_suites_SOURCES += tests/unit/plant.c tests/unit/plant_file.c tests/unit/stepper.c \
	tests/unit/products.c \
	tests/unit/plant_support.h tests/loop/examples.c tests/loop/setpoints.c
TESTS += tests/system/init.sh tests/system/gearmotor.sh
EXTRA_DIST += tests/system/init.sh tests/system/gearmotor.sh
nobase_dist_pkgdata_DATA += conf/plants/actuator.yaml \
	conf/cart-pole.yaml conf/plants/cart-pole.yaml \
	conf/scenarios/cart-pole-release.yaml conf/scenarios/cart-pole-runaway.yaml \
	conf/gearmotor.yaml conf/plants/gearmotor.yaml \
	conf/scenarios/gearmotor-reversed.yaml conf/scenarios/gearmotor-steps.yaml \
	conf/grid.yaml conf/plants/grid.yaml \
	conf/scenarios/grid-dispatch.yaml conf/scenarios/grid-fault.yaml \
	conf/three-sensors.yaml conf/plants/three-sensors.yaml
MANUAL += man/lyap-plant.5.md man/lyap-examples.7.md

# lyapctl init carries its files as C strings, so that it works before it is installed.
STARTERS = conf/starter/plant.yaml conf/starter/controller.yaml conf/starter/scenario.yaml
EXTRA_DIST += $(STARTERS)
CLEANFILES += starter.inc
lyapctl_SOURCES += daemon/lyapctl/init.c
daemon/lyapctl/init.$(OBJEXT): starter.inc
starter.inc: $(STARTERS)
	$(AM_V_GEN)for file in $^; do \
		echo "{\"$${file##*/}\"," && sed 's/[\\"]/\\&/g; s/.*/"&\\n"/' "$$file" && echo "},"; \
	done > $@
