#!/bin/bash
# Machines that are only 20 % off are not stopped.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

campaign endurance 1 2 --only '^(cart-pole|servo)-'
campaign endurance 1 360 --only '^(heater-board|reactor)-'
