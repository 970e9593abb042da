libsimulation_la_SOURCES += \
	lib/design/compress.c \
	lib/design/design.c lib/design/design.h \
	lib/design/linear.c lib/design/linear.h \
	lib/design/modes.c lib/design/modes.h \
	lib/design/setup.c lib/design/setup.h \
	lib/design/spacing.c lib/design/spacing.h \
	lib/design/steps.c lib/design/steps.h \
	lib/design/tuning.c lib/design/tuning.h

liboffline_a_SOURCES += \
	lib/design/onnx/import.c lib/design/onnx/import.h \
	lib/design/onnx/observations.c lib/design/onnx/observations.h \
	$(ONNX_READER) lib/design/onnx/onnx.h lib/design/onnx/operator.h lib/design/onnx/scope.h

# The ONNX reader stands on C that protoc-c generates from the format's own description.
ONNX_READER = \
	lib/design/onnx/arithmetic.c lib/design/onnx/broadcast.c lib/design/onnx/indexing.c \
	lib/design/onnx/layout.c lib/design/onnx/logic.c lib/design/onnx/onnx.c \
	lib/design/onnx/products.c lib/design/onnx/recurrent.c lib/design/onnx/reductions.c \
	lib/design/onnx/scope.c lib/design/onnx/tensor.c lib/design/onnx/windows.c
nodist_liboffline_a_SOURCES = onnx.pb-c.c onnx.pb-c.h
CLEANFILES += onnx.pb-c.c onnx.pb-c.h
%.pb-c.c %.pb-c.h: $(ONNX_PROTO_DIR)/%.proto
	$(AM_V_GEN)$(PROTOC_C) -I$(ONNX_PROTO_DIR) --c_out=. $<
$(ONNX_READER:.c=.o): onnx.pb-c.h
