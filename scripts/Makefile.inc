EXTRA_DIST += scripts/common.sh scripts/test
