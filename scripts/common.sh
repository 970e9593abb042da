# shellcheck shell=bash
# Sourced by the other scripts: installs missing Debian packages, and builds the tree.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${LYAP_BUILD:-$top/build}

build_packages=(
    autoconf automake gcc libc6-dev libtool lowdown make pkgconf
    check libev-dev libjansson-dev liblapacke-dev libopenblas-dev libsodium-dev libsystemd-dev
    libexpat1-dev libonnx-dev libprotobuf-c-dev protobuf-c-compiler libyaml-dev patchelf python3-dev
)
# shellcheck disable=SC2034 # for the scripts that source this one
test_packages=(jq python3 python3-numpy)

# install_packages NAME...: installs those that are missing, and says so.
install_packages() {
    local name missing=() as_root=()
    for name in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] ||
            missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    echo "Installing missing Debian packages: ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    if ! "${as_root[@]}" apt-get -qq update ||
        ! "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null; then
        echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
        return 1
    fi
}

# quietly COMMAND...: shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

write_configure() {
    mkdir -p "$top/.aux/m4"
    [[ -x $top/configure ]] || quietly autoreconf --install "$top"
}

# configure_tree [OPTION]...: configures $build, unless that has been done.
# shellcheck disable=SC2120 # other scripts pass options
configure_tree() {
    install_packages "${build_packages[@]}"
    write_configure
    mkdir -p "$build"
    [[ -f $build/Makefile ]] || (cd "$build" && quietly "$top/configure" "$@")
}

# build_tree TARGET...: makes the targets, such as "all", in $build.
build_tree() {
    echo "Building in $build"
    configure_tree
    quietly make -C "$build" -j"$(nproc)" "$@"
}

# start_daemon LOG ARGUMENT...: starts the built lyapd with folders of its own, so that it meets no
# other instance's latch. Sets $daemon_channel to the --set that reaches it. LOG must be new.
start_daemon() {
    local log=$1
    daemon_folder=$(mktemp -d)
    export LYAP_RUNTIME_DIR=$daemon_folder LYAP_STATE_DIR=$daemon_folder
    "$build/lyapd" "${@:2}" --set "telemetry.path=$log" &
    daemon=$!
    until [[ -f $log ]] && read -r _ <"$log"; do
        kill -0 "$daemon" 2>/dev/null || { rm -rf "$daemon_folder" && return 1; }
        sleep 0.05
    done
    # shellcheck disable=SC2034 # for the caller
    daemon_channel=$(jq -rn 'input.listen | sub("^udp://"; "udp.listen=") | sub("^shm://"; "shm.name=")' "$log")
}

# stop_daemon: ends it in order, if it still runs, and returns its exit status.
stop_daemon() {
    local status=0
    [[ ${daemon:-} ]] || return 0
    kill "$daemon" 2>/dev/null || true
    wait "$daemon" || status=$?
    daemon=
    rm -rf "$daemon_folder"
    return "$status"
}

# conda_environment NAME PACKAGE...: sets $environment to a folder with these from conda-forge.
conda_environment() {
    environment=${XDG_CACHE_HOME:-$HOME/.cache}/lyapd/$1
    [[ $(cat "$environment/wanted" 2>/dev/null) != "${*:2}" ]] || return 0
    command -v micromamba >/dev/null || { echo "This needs micromamba on the PATH." >&2 && return 1; }
    echo "Installing into $environment: ${*:2}"
    quietly micromamba create --yes --prefix "$environment" --override-channels -c conda-forge "${@:2}"
    echo "${*:2}" >"$environment/wanted"
}

# use_python: sets the array $python to a command that has the built package. Fails if none has.
use_python() {
    local sanitizer module=$build/python/lyapd/_core.abi3.so
    [[ -f $module ]] || return 1
    sanitizer=$(ldd "$module" | awk '/lib[at]san/ { print $3 }')
    python=(env "PYTHONPATH=$build/python" "LD_PRELOAD=$sanitizer" OPENBLAS_NUM_THREADS=1
        ASAN_OPTIONS=detect_leaks=0 ${sanitizer:+PYTHONMALLOC=malloc}
        "$(sed -n 's/^PYTHON = //p' "$build/Makefile")" -B)
    "${python[@]}" -c 'import numpy'
}

# use_environment: after conda_environment, makes `python` run its Python, with the built package.
use_environment() {
    export PATH=$environment/bin:$PATH PYTHONPATH=$build/python PYTHONDONTWRITEBYTECODE=1
    export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
}
