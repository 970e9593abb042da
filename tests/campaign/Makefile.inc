# The program behind scripts/campaign. The system tests run slices of it.
check_PROGRAMS += tests/run-campaign
tests_run_campaign_LDADD = $(OFFLINE_LIBS)
tests_run_campaign_SOURCES = \
	tests/campaign/bench.c tests/campaign/bench.h \
	tests/campaign/campaigns.h \
	tests/campaign/chains.c tests/campaign/chains.h \
	tests/campaign/chance.h \
	tests/campaign/constraints.c \
	tests/campaign/endurance.c \
	tests/campaign/examples.c tests/campaign/examples.h \
	tests/campaign/fault_events.c tests/campaign/fault_events.h \
	tests/campaign/faults.c \
	tests/campaign/figures.c tests/campaign/figures.h \
	tests/campaign/generator.c tests/campaign/generator.h \
	tests/campaign/life.c \
	tests/campaign/machines.c \
	tests/campaign/main.c \
	tests/campaign/paths.c tests/campaign/paths.h \
	tests/campaign/plants.c \
	tests/campaign/proposals.c \
	tests/campaign/runner.c tests/campaign/runner.h \
	tests/campaign/tracking.c \
	tests/campaign/training.c
