libruntime_la_SOURCES += \
	lib/base/bundle.c lib/base/bundle.h \
	lib/base/clock.c lib/base/clock.h \
	lib/base/decimal.c lib/base/decimal.h \
	lib/base/error.c lib/base/error.h \
	lib/base/field.c lib/base/field.h \
	lib/base/file.c lib/base/file.h \
	lib/base/flat.h \
	lib/base/histogram.c lib/base/histogram.h \
	lib/base/json.h \
	lib/base/json_writer.c lib/base/json_writer.h \
	lib/base/memory.c lib/base/memory.h \
	lib/base/number.h \
	lib/base/parallel.c lib/base/parallel.h \
	lib/base/printable.c lib/base/printable.h \
	lib/base/random.c lib/base/random.h \
	lib/base/ring.c lib/base/ring.h \
	lib/base/symptoms.h \
	lib/base/triple.c lib/base/triple.h \
	lib/base/worker.c lib/base/worker.h
