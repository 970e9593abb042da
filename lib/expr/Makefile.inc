libruntime_la_SOURCES += \
	lib/expr/expand.c lib/expr/expand.h \
	lib/expr/map.c lib/expr/map.h \
	lib/expr/normal_form.c lib/expr/normal_form.h \
	lib/expr/parser.c lib/expr/parser.h \
	lib/expr/scope.c lib/expr/scope.h \
	lib/expr/terms.c lib/expr/terms.h
