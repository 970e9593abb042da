#!/bin/bash
# The Python package, in the build tree. Under AddressSanitizer too, but for Python's own leaks.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

use_python || exit 77
"${python[@]}" -m unittest discover --start-directory "$top/tests/python"
