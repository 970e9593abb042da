#!/bin/bash
# The first of the random plants keep the promise, with default settings.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

campaign plants 1 20
