#!/bin/bash
# Builds a wheel by pip from the last commit's git URL, and runs the package's tests on that one
# wheel: in Debian's Python with NumPy 1, and in conda-forge's with NumPy 2, after PyTorch's BLAS.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../../scripts/common.sh"

install_packages "${build_packages[@]}" git python3-numpy python3-venv
conda_environment learning python=3.12 pytorch-cpu stable-baselines3 gymnasium mujoco-python onnx \
    onnxscript onnxruntime imageio pip setuptools wheel
build_tree lyapd lyapctl
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export LYAP_SOURCE=$top LYAP_BUILD=$build LYAP_RUNTIME_DIR=$work/run OPENBLAS_NUM_THREADS=1

/usr/bin/python3 -m venv --system-site-packages debian
"$environment/bin/python" -m venv --system-site-packages conda
quietly debian/bin/pip wheel --no-build-isolation --no-deps --no-index "git+file://$top"

# check ENVIRONMENT MODULES-TO-IMPORT-FIRST
check() {
    quietly "$1/bin/pip" install --no-index lyapd-*.whl
    if ldd "$1"/lib/*/site-packages/lyapd/_core.abi3.so | grep -vE "$work|vdso|ld-linux|lib(c|m|gcc_s)\.so"; then
        echo "The wheel needs the libraries above" >&2
        return 1
    fi
    "$1/bin/python" -B -c "import $2, unittest; unittest.main(None)" discover -s "$top/tests/python"
    echo "ok in $1's Python"
}

check debian numpy
check conda "torch, lyapd.gymnasium"
du -h lyapd-*.whl
