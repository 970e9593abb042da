liboffline_a_SOURCES += \
	lib/design/compress.c \
	lib/design/dense.c lib/design/dense.h \
	lib/design/design.c lib/design/design.h \
	lib/design/linear.c lib/design/linear.h \
	lib/design/modes.c lib/design/modes.h \
	lib/design/questions.c lib/design/questions.h \
	lib/design/review.c lib/design/review.h \
	lib/design/riccati.c lib/design/riccati.h \
	lib/design/setup.c lib/design/setup.h \
	lib/design/spacing.c lib/design/spacing.h \
	lib/sim/timing.c lib/sim/timing.h
lyapctl_SOURCES += \
	daemon/lyapctl/bench.c daemon/lyapctl/check.c daemon/lyapctl/design.c daemon/lyapctl/query.c
tests_run_suites_SOURCES += tests/unit/design.c tests/unit/units.c tests/loop/targets.c

# The ONNX reader, on C that protoc-c generates from the format's own description.
liboffline_a_SOURCES += \
	lib/design/import.c lib/design/import.h \
	lib/design/onnx/arithmetic.c lib/design/onnx/layout.c lib/design/onnx/value.c \
	lib/design/onnx/onnx.c lib/design/onnx/onnx.h lib/design/onnx/step.h
nodist_liboffline_a_SOURCES = onnx.pb-c.c onnx.pb-c.h
CLEANFILES += onnx.pb-c.c onnx.pb-c.h
lyapctl_SOURCES += daemon/lyapctl/import.c daemon/lyapctl/making.c daemon/lyapctl/making.h

%.pb-c.c %.pb-c.h: $(ONNX_PROTO_DIR)/%.proto
	$(AM_V_GEN)$(PROTOC_C) -I$(ONNX_PROTO_DIR) --c_out=. $<
$(addprefix lib/design/onnx/,arithmetic.o layout.o onnx.o value.o): onnx.pb-c.h

tests_run_suites_SOURCES += tests/unit/import.c
tests/unit/import.o: onnx.pb-c.h
TESTS += tests/system/ask.sh
MANUAL += man/lyapctl-import.1.md
EXTRA_DIST += tests/system/ask.sh tests/peers/onnx-agreement tests/peers/onnx_agreement.py \
	$(addprefix scripts/examples/mujoco/,run pendulum.py policies.py controller.yaml pendulum.xml \
		plant.yaml)
