# Sourced by the scripts beside it. Moves to the project's root, and defines their set-up steps.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# In a chroot without /sys, PoCL would find no memory, and abort.
[[ -d /sys/devices/system/cpu ]] || export HWLOC_SYNTHETIC=${HWLOC_SYNTHETIC:-pu:$(nproc)}

# Installs those of the named Debian or Ubuntu packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get; these packages, or their equivalents, must be installed: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  if ! "${as_root[@]}" true 2>/dev/null; then
    echo "Some packages are missing, and sudo is not available to you. Run this as root, and then try again:" >&2
    echo "  apt-get update && apt-get install --no-install-recommends ${missing[*]}" >&2
    exit 1
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# What building needs, and PoCL, so that a machine with no GPU has a device.
install_build_packages() {
  install_packages gcc libc6-dev make cmake lua5.4 liblua5.4-dev opencl-c-headers libxxhash-dev \
    libpng-dev ocl-icd-libopencl1 pocl-opencl-icd "$@"
}

project_version() {
  sed -n 's/^project(lua-gpu VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt
}

# Builds gpu.so in the folder named first. Further arguments go to CMake.
build_module() {
  cmake -S . -B "$1" --log-level=WARNING "${@:2}" >/dev/null
  cmake --build "$1" --parallel "$(nproc)" >/dev/null
}
