libruntime_la_SOURCES += \
	lib/wire/arena.c lib/wire/arena.h \
	lib/wire/authentication.c lib/wire/authentication.h \
	lib/wire/bare.c lib/wire/bare.h \
	lib/wire/json.c lib/wire/json.h \
	lib/wire/message.h \
	lib/wire/number.c lib/wire/number.h \
	lib/wire/packed.c lib/wire/packed.h \
	lib/wire/sequence.c lib/wire/sequence.h
