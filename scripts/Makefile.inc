examplesdir = $(pkgdatadir)/examples
dist_examples_SCRIPTS = scripts/examples/bridge.py scripts/examples/policy.py
EXTRA_DIST += $(addprefix scripts/,campaign common.sh demo reproduce results soak test) \
	$(addprefix scripts/examples/mujoco/,run pendulum.py policies.py controller.yaml pendulum.xml \
		plant.yaml)
EXTRA_DIST += $(addprefix scripts/examples/arm/,run arm.py cell.py machine.py picture.py plant.yaml)
include scripts/benchmark/Makefile.inc
