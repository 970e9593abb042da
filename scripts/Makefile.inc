examplesdir = $(pkgdatadir)/examples
dist_examples_SCRIPTS = scripts/examples/bridge.py scripts/examples/policy.py
bridgesdir = $(examplesdir)/bridges
dist_bridges_SCRIPTS = scripts/examples/bridges/fmu.py scripts/examples/bridges/modbus.py
dist_bridges_DATA = scripts/examples/bridges/controller.yaml scripts/examples/bridges/plant.yaml
EXTRA_DIST += $(addprefix scripts/,campaign common.sh demo reproduce results soak test) \
	$(addprefix scripts/examples/mujoco/,run pendulum.py policies.py controller.yaml pendulum.xml \
		plant.yaml)
EXTRA_DIST += $(addprefix scripts/examples/arm/,run arm.py cell.py machine.py picture.py plant.yaml)
EXTRA_DIST += $(addprefix scripts/examples/crane/,run train.py controller.yaml machine.yaml \
	plant.yaml scenario.yaml)
EXTRA_DIST += $(addprefix scripts/regions/,run best_quadratic.py drone_figure.py publish.py)
include scripts/benchmark/Makefile.inc
