nobase_dist_pkgdata_DATA += conf/plants/actuator.yaml
