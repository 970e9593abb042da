#!/bin/bash
# Installs lyapd in a temporary folder, deletes what it was built from, and runs the demo's loop
# and users' C and Python programs there.
# Usage: tests/service/installed.sh [package [FILE] | archive | clone]    by default all three
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../scripts/common.sh"

work=$(mktemp -d)
prefix=$work/usr
trap 'stop_daemon; rm -rf "$work"' EXIT

from_package() {
    dpkg-deb --extract "${1:-$("$top/scripts/package")}" "$work"
}

make_install() {
    (cd "$work/source" && quietly ./configure --prefix="$prefix" &&
        quietly make -j"$(nproc)" install)
    rm -rf "$work/source"
}

from_archive() {
    build_tree dist
    mkdir "$work/source"
    tar -C "$work/source" --strip-components=1 -xf "$build"/lyapd-*.tar.gz
    make_install
}

from_clone() {
    git clone --quiet "file://$top" "$work/source"
    quietly autoreconf --install "$work/source"
    make_install
}

run_loop() {
    local conf=$prefix/share/lyapd/conf
    local controller=(-c "$conf/actuator.yaml" --set clock.mode=lockstep "$@")
    rm -f log
    build=$prefix/sbin start_daemon log "${controller[@]}" --set udp.listen=127.0.0.1:0
    "$prefix/bin/lyapctl" sim "${controller[@]}" --set "$daemon_channel" --quiet --format json \
        "$conf/scenarios/b.yaml" >score
    stop_daemon
    jq -e '.certified > 99 and .rmse < 0.2' score >/dev/null || { cat score && false; }
}

# run_program NAME LIBRARY CONTROLLER
run_program() {
    local flags
    read -ra flags < <(pkg-config --define-variable=prefix="$prefix" --cflags --libs "$2")
    cc -std=c11 -Wall -Wextra -Werror "$top/tests/service/$1.c" "${flags[@]}" -o "$1"
    "./$1" "$prefix/share/lyapd/conf/$3"
}

# The first example of the package's page, which must print what the page says.
run_python() {
    local page=$top/man/lyap-python.3.md package
    package=$(find "$prefix" -path '*-packages/lyapd')
    awk '/^```python/ { inside = 1; next } /^```/ { exit } inside' "$page" |
        (cd "$prefix/share/lyapd" && PYTHONPATH=${package%/*} /usr/bin/python3 -B) >printed
    sed 's/^/    /' printed | diff - <(grep -A1 -m1 '^    projected' "$page")
}

check() {
    local library
    "from_$1" "${@:2}"
    library=$(dirname "$(find "$prefix" -name liblyap.so)")
    export LD_LIBRARY_PATH=$library PKG_CONFIG_PATH=$library/pkgconfig
    pushd "$work" >/dev/null
    run_loop
    run_loop --set model= # lyapd must find the lyapctl that was installed with it
    run_program embedder lyap actuator.yaml
    run_program simulation lyapsim dc-motor.yaml
    run_python
    test -s "$prefix"/share/man/man8/lyapd.8*
    popd >/dev/null
    rm -rf "${work:?}"/*
    echo "ok from the $1"
}

install_packages git jq python3-numpy
if (($#)); then
    check "$@"
else
    check package
    check archive
    check clone
fi
