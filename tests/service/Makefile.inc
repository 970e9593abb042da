EXTRA_DIST += scripts/package \
	scripts/debian/control scripts/debian/copyright scripts/debian/docs \
	scripts/debian/lintian-overrides scripts/debian/postrm scripts/debian/prerm scripts/debian/rules
EXTRA_DIST += tests/service/embedder.c tests/service/installed.sh \
	tests/service/operator.sh tests/service/simulation.c tests/service/systemd.sh \
	tests/service/wheel.sh

check_PROGRAMS += stall
stall_SOURCES = tests/service/stall.c

# As root. DEB names a package that is already made.
DEB = "$$(LYAP_BUILD='$(abs_builddir)' $(srcdir)/scripts/package)"
.PHONY: check-systemd
check-systemd: stall
	$(srcdir)/tests/service/systemd.sh $(DEB) ./stall || test $$? = 77
