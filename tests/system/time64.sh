#!/bin/bash
# Shared memory waits on 32-bit Linux, with either size of time_t. Needs gcc-12-multilib.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

# gcc-multilib would link the kernel's headers, but cannot be installed beside a cross-compiler.
compile=(gcc -m32 -idirafter "/usr/include/$(gcc -print-multiarch)")
printf '#include <linux/futex.h>\nint main(void) {}\n' >empty.c
{ "${compile[@]}" empty.c -o empty && ./empty; } 2>/dev/null || exit 77
for bits in 32 64; do
    "${compile[@]}" -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=$bits \
        -I"$top/lib" -I"$top/lib/include" "$top/tests/service/waiter.c" \
        "$top/lib/transport/mailbox.c" "$top/lib/base/clock.c" -o waiter
    ./waiter
done
