#!/bin/bash
# With default settings, the shipped machines that differ from their models keep the promise.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

campaign machines 1 2
