base: ../../conf/plants/pmsm.yaml
states:
  w: {limits: [-300, 300]}
constraints:
  current: sqrt(id^2 + iq^2 + 1) <= 12
