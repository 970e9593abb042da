#!/bin/bash
# The commands of lyap-tutorial(7), as they stand there, do what it says.
# shellcheck source=tests/system/common.sh
. "$LYAP_SOURCE/tests/system/common.sh"

# shellcheck disable=SC2016 # the backticks are Markdown's
awk '/^```/ { inside = $0 == "```sh"; next } inside' "$LYAP_SOURCE/man/lyap-tutorial.7.md" >commands
# shellcheck disable=SC1091 # it has just been written
. ./commands >shown
cat shown

jq -es --argjson truth '{"heating": 1.2, "cooling": 0.007, "lag": 22}' '
    map(select($truth[.name // ""])) | length == 3 and
    all((.value - $truth[.name] | fabs) <= .tolerance and .tolerance < 0.05 * .value)' fit.jsonl
grep -q 'would have raised no alarm' shown
grep -q 'measured and simulated' fit.html
grep -q APPROVED shown
grep -q 'until wear leaves its range' shown
# Wear runs from 0 to 1 at 3e-5 times the power that holds 100 degrees, 0.56/1.2/(1 - 0.3 wear).
jq -en '[inputs | select(.type == "slow")][-1] | (0.85 * 1.2 / 0.56 / 3e-5 - .t) as $truth |
    (.life.expected / $truth - 1 | fabs) < 0.15 and .counters.certified > 0.99 * .counters.ticks' \
    < <(tail shift.jsonl)
