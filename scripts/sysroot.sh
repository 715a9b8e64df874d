# shellcheck shell=bash disable=SC2034,SC2154
# Sourced with $arch set to a Debian architecture. On first use it unpacks Debian's CPython for
# that architecture into the user's cache, and wraps it in qemu as $guest_python.

case $arch in
  arm64) triple=aarch64-linux-gnu machine=aarch64 qemu=qemu-aarch64 cpu=cortex-a72 ;;
  armhf) triple=arm-linux-gnueabihf machine=armv7l qemu=qemu-arm cpu=cortex-a7 ;;
  amd64) triple=x86_64-linux-gnu machine=x86_64 qemu=qemu-x86_64 cpu=Haswell,check=off ;;
  *) echo "unknown architecture '$arch': choose arm64, armhf or amd64" >&2; exit 2 ;;
esac
command -v "$qemu" >/dev/null || { echo "$qemu is missing: run scripts/install-tools" >&2; exit 1; }

# shellcheck source=scripts/cross.sh
source "$(dirname "${BASH_SOURCE[0]}")/cross.sh"
python=python$version target=$cache/$arch
root=$target/root site=$target/site guest_python=$target/venv/bin/python

unpack_sysroot() { # with a private apt state, so that the host's packages stay as they are
  local state=$target/apt debs=("$python" "lib$python-dev" libstdc++6)
  if [[ $arch == armhf ]]; then debs+=(python3-numpy); fi # PyPI has none
  mkdir -p "$root" "$state"/{lists,cache/archives}/partial && : >"$state/status"
  local apt=(apt-get -qq -o APT::Architecture="$arch" -o APT::Architectures="$arch"
    -o APT::Sandbox::User=root -o Dir::State="$state" -o Dir::State::status="$state/status"
    -o Dir::Cache="$state/cache")
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends "${debs[@]}"
  for deb in "$state"/cache/archives/*.deb; do dpkg -x "$deb" "$root"; done
  [[ -e $root/lib ]] || ln -s usr/{lib,lib64} "$root" # Debian 13 keeps everything under /usr
  find "$root" -type l -lname '/*' |
    while read -r link; do ln -sfnr "$root$(readlink "$link")" "$link"; done
  for library in "$root"/usr/lib/*/{blas/libblas,lapack/liblapack}.so.3; do # no alternatives ran
    if [[ -e $library ]]; then ln -sfr "$library" "$(dirname "$library")/../"; fi
  done
  "$system_python" -m compileall -q "$root"/usr/lib/{"$python",python3} >/dev/null || true
}

install_test_packages() {
  local wheels=(pytest pytest-xdist hypothesis)
  if [[ $arch != armhf ]]; then wheels+=(numpy ml_dtypes); fi
  "$tools/pip" -q install --target "$site" --only-binary=:all: \
    --platform "manylinux_2_28_$machine" --platform "manylinux2014_$machine" "${wheels[@]}"
}

copy_headers() { # NumPy 2's, which match the .pxd that Cython reads, with the target's type sizes
  mkdir -p "$target/include/$triple"
  ln -s "$root/usr/include/$triple/$python" "$target/include/$triple/$python"
  if [[ $arch != armhf ]]; then cp -r "$site/numpy/_core/include/numpy" "$target/include"; return; fi
  cp -r "$("$tools/python" -c 'import numpy; print(numpy.get_include())')/numpy" "$target/include"
  sed -i -E 's/(define NPY_SIZEOF_(LONG|INTP|UINTP|PY_INTPTR_T)) 8/\1 4/
    s/(NPY_SIZEOF_LONGDOUBLE) 16/\1 8/; s/(NPY_SIZEOF_COMPLEX_LONGDOUBLE) 32/\1 16/' \
    "$target/include/numpy/_numpyconfig.h"
}

create_guest_venv() { # a venv whose python is a script, so that subprocesses are emulated too
  mkdir -p "$target"/venv/{bin,"lib/$python/site-packages"}
  printf 'home = %s/usr/bin\ninclude-system-site-packages = false\n' "$root" >"$target/venv/pyvenv.cfg"
  printf '%s\n' "$target/installed" "$site" "$root/usr/lib/python3/dist-packages" \
    >"$target/venv/lib/$python/site-packages/site.pth"
  cat >"$guest_python" <<SCRIPT
#!/bin/sh
exec $qemu -cpu "\${QEMU_CPU:-$cpu}" -L "$root" -0 "\$0" "$root/usr/bin/$python" "\$@"
SCRIPT
  chmod +x "$guest_python"
}

build_for_guest() { # COMPILER
  cross_build "$target" "linux-$machine" ".cpython-${version/./}-$triple.so" "$1" \
    "-I$target/include -I$root/usr/include/$python"
}

if [[ ! -x $guest_python ]]; then
  rm -rf "$target"
  unpack_sysroot; install_test_packages; copy_headers; create_guest_venv
fi
