liblyap_la_SOURCES += \
	lib/wire/arena.c lib/wire/arena.h \
	lib/wire/bare.c lib/wire/bare.h \
	lib/wire/json.c lib/wire/json.h \
	lib/wire/lift.c lib/wire/lift.h \
	lib/wire/message.h \
	lib/wire/number.c lib/wire/number.h \
	lib/wire/packed.c lib/wire/packed.h \
	lib/wire/seal.c lib/wire/seal.h \
	lib/wire/sequence.c lib/wire/sequence.h \
	lib/wire/writer.c lib/wire/writer.h
tests_run_suites_SOURCES += tests/unit/wire.c
MANUAL += man/lyap-frames.7.md
