# What makes lyapd a service. See lyap-service(7).
unitdir = $(prefix)/lib/systemd/system
sysusersdir = $(prefix)/lib/sysusers.d
completiondir = $(datadir)/bash-completion/completions
logrotatedir = $(sysconfdir)/logrotate.d

unit_DATA = service/lyapd.service service/lyapd@.service
sysusers_DATA = service/lyapd.conf
completion_DATA = service/lyapctl service/lyapd
logrotate_DATA = service/logrotate/lyapd
CLEANFILES += $(unit_DATA) $(sysusers_DATA) $(completion_DATA) $(logrotate_DATA)
EXTRA_DIST += conf/completion.bash conf/lyapd.logrotate conf/lyapd.service.in conf/lyapd.sysusers
MANUAL += man/lyap-service.7.md

# $(call make_unit,DESCRIPTION,NAME,SUBFOLDER)
make_unit = $(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@machine[@]|$1|; s|@name[@]|$2|' \
	-e 's|@folder[@]|$(sysconfdir)/lyapd$3|; s|@bindir[@]|$(bindir)|; s|@sbindir[@]|$(sbindir)|' $< >$@
copy_as_installed = $(AM_V_GEN)$(MKDIR_P) $(@D) && cat $< >$@

service/lyapd.service: conf/lyapd.service.in Makefile
	$(call make_unit,a machine,lyapd,)
service/lyapd@.service: conf/lyapd.service.in Makefile
	$(call make_unit,%i,%i,/%i)
service/lyapd.conf: conf/lyapd.sysusers
	$(copy_as_installed)
service/lyapctl service/lyapd: conf/completion.bash
	$(copy_as_installed)
service/logrotate/lyapd: conf/lyapd.logrotate
	$(copy_as_installed)
