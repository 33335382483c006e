#!/usr/bin/env bash
# Run CPython on musl, as on Alpine. No registry has such a build, so it is made from Debian's source.
source "$(dirname "$0")/common.sh"
version=3.13 # the latest in a release of Debian
prefix=$work/python
debian_packages musl-tools linux-libc-dev make autoconf automake libtool libltdl-dev
export CC=musl-gcc

# unpack PACKAGE: enter the upstream source of a Debian package.
unpack() {
    mkdir -p "$work/sources/$1"
    cd "$work/sources/$1"
    debian_13 source --download-only "$1"
    tar --extract --strip-components 1 --file "$1"_*.orig.tar.?z
}

build_python() {
    rm -rf "$prefix" sources musl_*.deb
    # musl-gcc sees only musl's headers, and the kernel's are the same for every libc.
    mkdir -p "$prefix/include"
    ln -s /usr/include/{linux,asm-generic,x86_64-linux-gnu/asm} "$prefix/include"
    # The wheels of NumPy need a later musl at run time than Debian 12 has.
    debian_13 download musl
    dpkg-deb --extract musl_*.deb "$prefix"
    export CFLAGS="-O1 -fPIC" CPPFLAGS=-I$prefix/include
    export LDFLAGS="-L$prefix/lib -Wl,--dynamic-linker=$prefix/usr/lib/x86_64-linux-musl/libc.so"
    export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig
    MAKEFLAGS=-j$(nproc)
    export MAKEFLAGS

    unpack zlib
    ./configure --static --prefix="$prefix"
    make install
    unpack bzip2
    make install CC="$CC" CFLAGS="$CFLAGS" PREFIX="$prefix"
    unpack xz-utils
    ./configure --disable-{shared,nls,doc,xz,xzdec,lzmadec,lzmainfo} --prefix="$prefix"
    make install
    unpack libffi
    autoreconf --install
    ./configure --disable-{shared,docs,multi-os-directory} --prefix="$prefix"
    make install
    unpack sqlite3
    ./configure --disable-{shared,tcl,readline} --prefix="$prefix"
    make install
    unpack "python$version"
    # musl-gcc is a wrapper around a gcc that names glibc when it is asked for its system.
    sed -i 's/^\( *\)MULTIARCH=\$(\$CC .*/\1MULTIARCH=/' configure
    ./configure OPT=-DNDEBUG --prefix="$prefix" --disable-test-modules
    make install
    cd "$work"
    rm -r sources
    python/bin/python3 -m venv --clear venv
}

install_tools() {
    install_tools_for x86_64-unknown-linux-musl
    python -m compileall -q -j0 -x '/tests/|ansible|django' venv/lib
}

install_checkout() {
    export LDSHARED="$CC -shared"
    CC="$CC -I$prefix/include/python$version -I$prefix/include" \
        SETUPTOOLS_EXT_SUFFIX=.cpython-${version/./}-x86_64-linux-musl.so build_wheel
    install_wheel
}

step build_python
install_and_run "$@"
