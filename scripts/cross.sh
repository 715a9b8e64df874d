# shellcheck shell=bash disable=SC2034
# Sourced by the scripts that build for another platform. Needs Debian's Python.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
system_python=/usr/bin/python3 # the same version as the one that apt fetches for a target
version=$("$system_python" -c 'import sysconfig; print(sysconfig.get_python_version())')
cache=${XDG_CACHE_HOME:-$HOME/.cache}/minmax-cross/$version
tools=$cache/tools/bin
zig_cc="ccache $cache/tools/lib/python$version/site-packages/ziglang/zig cc"

install_zig() { "$tools/pip" -q install "ziglang~=0.17.1"; }

list_sources() { # what a wheel is built from, relative to the project
  git -C "$project" ls-files --cached --others --exclude-standard -- \
    csrc src setup.py pyproject.toml README.md LICENSE
}

# cross_build DIRECTORY PLATFORM EXTENSION_SUFFIX COMPILER INCLUDE_FLAGS leaves a wheel in DIRECTORY/dist.
# It builds a copy, so that no object of the host's is reused. CFLAGS replaces Python's own flags.
cross_build() {
  rm -rf "$1"/{source,dist} && mkdir "$1/source"
  list_sources | (cd "$project" && xargs cp -p --parents -t "$1/source")
  _PYTHON_HOST_PLATFORM=$2 SETUPTOOLS_EXT_SUFFIX=$3 CC=$4 LDSHARED="$4 -shared" \
    CFLAGS="${CFLAGS:-}" CPPFLAGS="-DNDEBUG -fwrapv $5" PATH=/usr/lib/ccache:$PATH \
    "$tools/python" -m build -w -n -x -o "$1/dist" "$1/source" >"$1/build.log" 2>&1 ||
    { tail -n 40 "$1/build.log" >&2; exit 1; }
}

if [[ ! -x $tools/cython ]]; then
  "$system_python" -m venv "$cache/tools"
  "$tools/pip" -q install -U build cython numpy setuptools
fi
