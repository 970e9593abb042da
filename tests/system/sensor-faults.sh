#!/bin/bash
# After a sensor's fault a machine recovers, or is stopped within its limits.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

campaign faults 1 1 --only '^(cart-pole|four-tanks|reactor|servo|starter)-'
