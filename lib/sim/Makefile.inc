MANUAL += man/lyapctl.1.md
nobase_dist_pkgdata_DATA += \
	conf/scenarios/a.yaml conf/scenarios/b.yaml conf/scenarios/c.yaml \
	conf/scenarios/baselines.yaml conf/scenarios/fresh.yaml
