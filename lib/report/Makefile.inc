liboffline_a_SOURCES += \
	lib/report/axis.c lib/report/axis.h \
	lib/report/digest.c lib/report/digest.h \
	lib/report/digest_page.c \
	lib/report/evaluation.c lib/report/evaluation.h \
	lib/report/fit_page.c lib/report/fit_page.h \
	lib/report/life_section.c lib/report/life_section.h \
	lib/report/page.c lib/report/page.h \
	lib/report/plot.c lib/report/plot.h \
	lib/report/region.c lib/report/region.h \
	lib/report/report.c lib/report/report.h \
	lib/report/timeline.c lib/report/timeline.h
