#!/bin/bash
# Installs lyapd in a temporary folder, deletes what it was built from, and runs the demo's loop
# and a user's C program there.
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

build_embedder() {
    local flags
    read -ra flags < <(pkg-config --define-variable=prefix="$prefix" --cflags --libs lyap)
    cc -std=c11 -Wall -Wextra -Werror "$top/tests/service/embedder.c" "${flags[@]}" -o embedder
}

check() {
    local library
    "from_$1" "${@:2}"
    library=$(dirname "$(find "$prefix" -name liblyap.so)")
    export LD_LIBRARY_PATH=$library PKG_CONFIG_PATH=$library/pkgconfig
    pushd "$work" >/dev/null
    run_loop
    run_loop --set model= # lyapd must find the lyapctl that was installed with it
    build_embedder
    ./embedder "$prefix/share/lyapd/conf/actuator.yaml"
    test -s "$prefix"/share/man/man8/lyapd.8*
    popd >/dev/null
    rm -rf "${work:?}"/*
    echo "ok from the $1"
}

install_packages git jq
if (($#)); then
    check "$@"
else
    check package
    check archive
    check clone
fi
