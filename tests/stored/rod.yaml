name: rod
plant: rod-plant.yaml
clock: {mode: frame, fast_hz: 50, slow_hz: 2}
shm: {name: rod}
sensors: {timeout: 0.2}
certificate: {alpha: 0.5}
supervisor: {after: {silence: 0.3}}
recorder: {mode: continuous, seconds: 0.4}
realtime: {required: false}
