#!/usr/bin/env bash
# Run conda-forge's CPython for Windows under Wine, with extensions that mingw-w64 has built.
# The host's / is drive Z:.
source "$(dirname "$0")/common.sh"
version=${PYTHON_VERSION:-3.14} # conda-forge's latest for Windows
prefix=$work/python
debian_packages gcc-mingw-w64-x86-64-win32 bubblewrap
export WINEPREFIX=$work/drives WINEDEBUG=${WINEDEBUG:--all} LANG=C.UTF-8 XDG_RUNTIME_DIR=$work
# Wine needs no downloads or menus, and its mount manager slows each stat.
# The C runtime is Microsoft's own, which comes with Python.
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,mountmgr.sys=;ucrtbase=native,builtin'
export WINEPATH="Z:$prefix;Z:$prefix/Scripts;Z:$prefix/Library/bin"
export PREBUILT_EXTENSIONS=Z:$work/extensions # The tests have no compiler under Wine.

# Wine 8, which Debian 12 has, lacks calls that Python makes. So a later release lends its /usr.
fetch_wine() {
    rm -rf wine
    debian_13 install --download-only --no-install-recommends wine wine64 dash libc-bin
    for package in apt/archives/*.deb; do dpkg-deb --extract "$package" wine; done
    rm -r apt
}

wine() {
    bwrap --dev-bind / / --bind "$work/wine/usr" /usr /usr/lib/wine/wine64 "$@"
}

# Python cannot start if its output is a file of the host's, so it gets pipes.
python() {
    { wine "$prefix/python.exe" "$@" 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat
}

fetch_python() {
    conda_python win-64 "$version"
    rm -rf "$prefix"/lib "$prefix"/Lib/site-packages/pip* # micromamba puts pip where Linux has it.
    # Debian's package would put this in place as it is installed.
    install -D -t drives/drive_c/windows/system32 wine/usr/x86_64-w64-mingw32/lib/zlib1.dll
    wine wineboot --init
    mkdir -p drives/dosdevices/unc/localhost # the share that Windows gives administrators
    ln -sfn "$work/drives/drive_c" 'drives/dosdevices/unc/localhost/c$'
    python -m compileall -q -j0 -x 'test|lib2to3' "$prefix/Lib"
    python -m ensurepip
}

install_tools() {
    python -m pip install -r "$checkout/tests/requirements.txt"
}

install_checkout() {
    # pyconfig.h defines MS_WIN64 only for MSVC. By default mingw has another C runtime than Python.
    x86_64-w64-mingw32-gcc -dumpspecs | sed s/-lmsvcrt/-lucrt/ >specs
    export CC="x86_64-w64-mingw32-gcc -specs=$work/specs -D_UCRT -DMS_WIN64 -I$prefix/include"
    export LDSHARED="$CC -shared -static-libgcc $prefix/python${version/./}.dll"
    SETUPTOOLS_EXT_SUFFIX=.cp${version/./}-win_amd64.pyd build_wheel
    install_wheel
    mkdir -p extensions
    $LDSHARED "$checkout/tests/core/shutdown/owner.c" -o extensions/owner.pyd
}

step fetch_wine
step fetch_python
step install_tools tests/requirements.txt
step install_checkout "${SOURCES[@]}" tests/core/shutdown/owner.c
python "$@"
