# What the scripts in this folder share. Each one sets up a platform below .work/, installs the
# checkout and the test tools there, and runs its arguments with that platform's Python.
# They need x86-64 Debian, and root. PYTHON names the host's interpreter.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/../..")
work=$(realpath -m "${WORK:-$checkout/.work}/$(basename "$0" .sh)")
mkdir -p "$work"
cd "$checkout"
PYTHON=${PYTHON:-python3}
unset PYTHONDONTWRITEBYTECODE

debian_packages() {
    dpkg --status "$@" >/dev/null 2>&1 && return
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@"
} >&2

# step FUNCTION [FILE...]: run the function, unless it has succeeded since the files last changed.
step() {
    local name=$1 status
    shift
    local mark=$work/$name.done
    if [ -e "$mark" ] && [ -z "$(find "$mark" "$@" -type f ! -name '*.pyc' -newer "$mark")" ]; then
        return
    fi
    echo "${name//_/ }: the log is $work/$name.log" >&2
    # A function that stands before || would run without `set -e`.
    set +e
    (set -e; cd "$work"; "$name") >"$work/$name.log" 2>&1 </dev/null
    status=$?
    set -e
    if [ $status != 0 ]; then
        tail -n 30 "$work/$name.log" >&2
        exit $status
    fi
    touch "$mark"
}

# debian_13 ARGUMENT...: run apt-get on that release, and leave the host's packages alone.
debian_13() {
    local apt=$work/apt mirror
    local options=(-qq -o Dir::Etc::sourcelist="$apt/list" -o Dir::Etc::sourceparts=-
        -o Dir::State="$apt" -o Dir::State::status=/dev/null -o Dir::Cache="$apt")
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed 1q)
    mkdir -p "$apt"/{lists,archives}/partial
    printf "%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main\n" \
        deb deb-src >"$apt/list"
    apt-get "${options[@]}" update
    apt-get "${options[@]}" "$@"
}

# conda_python PLATFORM VERSION: unpack conda-forge's CPython for that platform in $work/python.
conda_python() {
    rm -rf "$work/python"
    micromamba create --yes --no-pyc --prefix "$work/python" --platform "$1" \
        --override-channels --channel conda-forge "python=$2"
}

SOURCES=(setup.py join.py pyproject.toml fastimport.pth README.md LICENSE csrc fastimport)

# Build the checkout with the host's Python. CC, LDSHARED and SETUPTOOLS_EXT_SUFFIX name the target.
build_wheel() {
    # From a copy, so that no foreign object file stays in the checkout's build/.
    rm -rf source wheel
    mkdir source
    (cd "$checkout" && cp -r "${SOURCES[@]}" "$work/source")
    FASTIMPORT_BUILD=${BUILD:-strict} "$PYTHON" -m pip wheel --wheel-dir wheel ./source
}

# The platform's own pip makes its launchers. It would refuse the wheel under the host's tags.
install_wheel() {
    local name
    name=$(echo wheel/*.whl | cut -d- -f1,2)-py3-none-any.whl
    mv wheel/*.whl "$name"
    python -m pip install --no-index --force-reinstall "$name"
}

# install_tools_for TRIPLE: fill $work/venv with uv, since the platform's own pip is slow or offline.
install_tools_for() {
    "$PYTHON" -m pip install --upgrade --target uv uv
    uv/bin/uv pip install --python venv/bin/python --python-platform "$1" --link-mode copy \
        -r "$checkout/tests/requirements.txt"
}

# The platform's Python. windows.sh has its own.
python() {
    "$work/venv/bin/python" "$@"
}

install_and_run() {
    step install_tools tests/requirements.txt
    step install_checkout "${SOURCES[@]}"
    python "$@"
}
