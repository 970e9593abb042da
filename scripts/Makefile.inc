EXTRA_DIST += scripts/common.sh scripts/test
include scripts/benchmark/Makefile.inc
