MANUAL = \
	man/liblyap.3.md \
	man/liblyapsim.3.md \
	man/lyap-bridges.7.md \
	man/lyap-certificate.7.md \
	man/lyap-constraints.7.md \
	man/lyap-controller.5.md \
	man/lyap-examples.7.md \
	man/lyap-failures.7.md \
	man/lyap-frames.7.md \
	man/lyap-glossary.7.md \
	man/lyap-gymnasium.3.md \
	man/lyap-internals.7.md \
	man/lyap-keep.7.md \
	man/lyap-life.7.md \
	man/lyap-model.5.md \
	man/lyap-performance.7.md \
	man/lyap-plant.5.md \
	man/lyap-probes.7.md \
	man/lyap-regions.7.md \
	man/lyap-python.3.md \
	man/lyap-results.7.md \
	man/lyap-robot.5.md \
	man/lyap-scenario.5.md \
	man/lyap-service.7.md \
	man/lyap-telemetry.7.md \
	man/lyap-tracking.7.md \
	man/lyap-tutorial.7.md \
	man/lyapctl-fit.1.md \
	man/lyapctl-import.1.md \
	man/lyapctl-train.1.md \
	man/lyapctl-verify.1.md \
	man/lyapctl.1.md \
	man/lyapd.8.md

man_MANS = $(MANUAL:.md=)
EXTRA_DIST += $(MANUAL) man/demo.svg man/regions.svg man/results.svg
CLEANFILES += $(man_MANS)

man/%: man/%.md
	$(AM_V_GEN)$(MKDIR_P) man && $(LOWDOWN) -s -Tman -M source="lyapd $(VERSION)" -o $@ $<
