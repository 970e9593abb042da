# shellcheck shell=bash
# Sourced by each system test: the built programs, a folder of its own, and nothing left running.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$LYAP_SOURCE/scripts/common.sh"
PATH=$build:$PATH
work=$(mktemp -d)
export LYAP_RUNTIME_DIR=$work/run LYAP_STATE_DIR=$work/state

clean_up() {
    local job
    for job in $(jobs -p); do kill "$job" 2>/dev/null || true; done
    wait
    rm -rf "$work" "${daemon_folder:-}"
}
trap clean_up EXIT
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
cd "$work"

# expect STATUS TEXT COMMAND...
expect() {
    local status=0
    "${@:3}" >output 2>&1 || status=$?
    if ((status != $1)) || ! grep -qF -- "$2" output; then
        echo "'${*:3}' should exit $1 and say '$2', but it exited $status and said:"
        cat output
        return 1
    fi
}

# campaign NAME SEED COUNT [OPTION]...: a slice of what scripts/campaign runs.
campaign() {
    "$build/tests/run-campaign" --jobs 1 "$@"
}
