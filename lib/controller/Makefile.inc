libruntime_la_SOURCES += \
	lib/controller/controller.c lib/controller/controller.h \
	lib/controller/describe.c \
	lib/controller/designer.c lib/controller/designer.h \
	lib/controller/diagnosis.c lib/controller/diagnosis.h \
	lib/controller/fields.c lib/controller/fields.h \
	lib/controller/gain_following.c lib/controller/gain_following.h \
	lib/controller/gap.c lib/controller/gap.h \
	lib/controller/intake.c lib/controller/intake.h \
	lib/controller/load.c \
	lib/controller/loader.c lib/controller/loader.h \
	lib/controller/loop.c \
	lib/controller/promise.c lib/controller/promise.h \
	lib/controller/proved.c lib/controller/proved.h \
	lib/controller/query.c lib/controller/query.h \
	lib/controller/setup.c lib/controller/setup.h \
	lib/controller/snapshot.c lib/controller/snapshot.h \
	lib/controller/state.c \
	lib/controller/step.c \
	lib/controller/tick.h \
	lib/controller/tracking.c lib/controller/tracking.h
