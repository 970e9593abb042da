nobase_dist_pkgdata_DATA = \
	conf/actuator.yaml \
	conf/arm-cell.yaml \
	conf/arm.yaml \
	conf/biased-servo.yaml \
	conf/cart-pole.yaml \
	conf/dc-motor.yaml \
	conf/four-tanks.yaml \
	conf/gearmotor.yaml \
	conf/grid.yaml \
	conf/heater-board.yaml \
	conf/hover.yaml \
	conf/models/actuator.safetensors \
	conf/plain-servo.yaml \
	conf/plants/actuator.yaml \
	conf/plants/arm-cell.yaml \
	conf/plants/arm.urdf \
	conf/plants/arm.yaml \
	conf/plants/biased-servo.yaml \
	conf/plants/cart-pole.yaml \
	conf/plants/dc-motor.yaml \
	conf/plants/four-tanks.yaml \
	conf/plants/gearmotor.yaml \
	conf/plants/grid.yaml \
	conf/plants/heater-board.yaml \
	conf/plants/hover.yaml \
	conf/plants/plain-servo.yaml \
	conf/plants/pmsm.yaml \
	conf/plants/quadrotor-pillar.yaml \
	conf/plants/quadrotor.yaml \
	conf/plants/reactor.yaml \
	conf/plants/servo-as-built.yaml \
	conf/plants/servo.yaml \
	conf/plants/swing-up.yaml \
	conf/plants/three-sensors.yaml \
	conf/plants/torque-pendulum.yaml \
	conf/plants/turret.yaml \
	conf/plants/unicycle.yaml \
	conf/pmsm.yaml \
	conf/quadrotor-pillar.yaml \
	conf/quadrotor.yaml \
	conf/reactor.yaml \
	conf/scenarios/a.yaml \
	conf/scenarios/b.yaml \
	conf/scenarios/baselines.yaml \
	conf/scenarios/biased-servo-high.yaml \
	conf/scenarios/c.yaml \
	conf/scenarios/cart-pole-release.yaml \
	conf/scenarios/cart-pole-runaway.yaml \
	conf/scenarios/day.yaml \
	conf/scenarios/four-tanks-outlets.yaml \
	conf/scenarios/fresh.yaml \
	conf/scenarios/gearmotor-reversed.yaml \
	conf/scenarios/gearmotor-steps.yaml \
	conf/scenarios/grid-dispatch.yaml \
	conf/scenarios/grid-fault.yaml \
	conf/scenarios/heater-board-weak.yaml \
	conf/scenarios/hostile.yaml \
	conf/scenarios/plain-servo-coloured.yaml \
	conf/scenarios/plain-servo-exact.yaml \
	conf/scenarios/plain-servo-load.yaml \
	conf/scenarios/pmsm-load.yaml \
	conf/scenarios/quadrotor-circle.yaml \
	conf/scenarios/quadrotor-pillar-astray.yaml \
	conf/scenarios/reactor-fouled.yaml \
	conf/scenarios/servo-as-built.yaml \
	conf/scenarios/servo-load.yaml \
	conf/scenarios/swing-up-betrayed.yaml \
	conf/scenarios/turret-short-way.yaml \
	conf/scenarios/unicycle-park.yaml \
	conf/servo.yaml \
	conf/swing-up.yaml \
	conf/three-sensors.yaml \
	conf/torque-pendulum.yaml \
	conf/turret.yaml \
	conf/unicycle.yaml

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
