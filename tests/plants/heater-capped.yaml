base: ../../conf/plants/heater-board.yaml
constraints:
  hot: T1 <= 55
  strain: T1 - T2 <= 20
