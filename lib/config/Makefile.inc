libruntime_la_SOURCES += \
	lib/config/cells.c lib/config/cells.h \
	lib/config/config.c lib/config/config.h \
	lib/config/matrix_file.c lib/config/matrix_file.h \
	lib/config/option.h \
	lib/config/options/all.def \
	lib/config/options/control.def \
	lib/config/options/daemon.def \
	lib/config/options/import.def \
	lib/config/options/probe.def \
	lib/config/options/train.def \
	lib/config/print.c \
	lib/config/text.c lib/config/text.h \
	lib/config/yaml.c lib/config/yaml.h \
	lib/config/yaml_merge.c \
	lib/config/yaml_parse.c
