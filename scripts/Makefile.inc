EXTRA_DIST += scripts/common.sh scripts/test tests/system/common.sh
include scripts/benchmark/Makefile.inc
