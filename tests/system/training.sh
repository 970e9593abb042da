#!/bin/bash
# Plants with ticks of a second and of 5 ms train by default, though briefly.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

campaign training 1 1 --only '^(four-tanks|servo)$' --set train.iterations=24 --set train.rounds=2 \
    --set train.episodes=2
