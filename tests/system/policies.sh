#!/bin/bash
# Hostile policies cannot break the promise on an inexact machine, and sound ones are left alone.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

campaign sound 1 1
campaign hostile 1 1 --only '^(plain-servo|four-tanks|reactor)-'
