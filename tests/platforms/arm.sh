#!/usr/bin/env bash
# Run conda-forge's CPython for 64-bit Arm under qemu, with extensions from a cross compiler.
# qemu keeps the strong memory order of x86, so races that only real Arm has cannot show.
source "$(dirname "$0")/common.sh"
version=${PYTHON_VERSION:-3.15}
debian_packages qemu-user-static binfmt-support gcc-aarch64-linux-gnu libc6-dev-arm64-cross
# The kernel then starts Arm programs by itself, as child processes and the reader need.
update-binfmts --enable qemu-aarch64
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu CC=aarch64-linux-gnu-gcc
export QEMU_CPU=cortex-a72 # Later ones sign their pointers, which is slow to emulate.

fetch_python() {
    conda_python linux-aarch64 "$version"
    # Bytecode is the same on every processor, and the host makes it far sooner.
    "$PYTHON" -m compileall -q -j0 -o0 -o1 -o2 -x '/test/|site-packages' "python/lib/python$version"
    python/bin/python -m venv --clear venv
}

install_tools() {
    install_tools_for aarch64-manylinux_2_28
    "$PYTHON" -m compileall -q -j0 -x '/tests/|ansible|django' venv/lib
}

install_checkout() {
    export LDSHARED="$CC -shared"
    CC="$CC -I$work/python/include/python$version" \
        SETUPTOOLS_EXT_SUFFIX=.cpython-${version/./}-aarch64-linux-gnu.so build_wheel
    install_wheel
}

step fetch_python
install_and_run "$@"
