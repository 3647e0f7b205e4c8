# shellcheck shell=bash
# What the other scripts share. Everything here reports on standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}

build_packages=(
  ccache clang-22 cmake g++ libboost-context-dev libcli11-dev libembree-dev libfmt-dev libgif-dev libgmock-dev
  libgtest-dev libmlir-22-dev libpng-dev libpugixml-dev libsleef-dev libxcb1-dev libxxhash-dev libzip-dev libzstd-dev
  lld-22 llvm-22-dev llvm-22-tools make mlir-22-tools ninja-build nlohmann-json3-dev opencl-c-headers python3-dev
  robin-map-dev zlib1g-dev
)

# Installs those of some Debian packages that are missing. It stops rather than remove or replace another.
install_packages() {
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q)
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  echo "Installing ${missing[*]}"
  "${apt[@]}" update
  "${apt[@]}" install -y --no-remove --no-install-recommends "${missing[@]}"
} >&2

# Builds one target of the release preset.
build() {
  install_packages "${build_packages[@]}"
  [[ -f $root/build/release/build.ninja ]] || cmake -S "$root" --preset release
  cmake --build "$root/build/release" --target "$1" --parallel "$(nproc)"
} >&2

# Puts the Python tools of tests/requirements.txt on PATH.
use_python_tools() {
  local venv=$cache/mote-venv requirements=$root/tests/requirements.txt
  if ! cmp -s "$requirements" "$venv/requirements.txt"; then
    install_packages python3-venv
    /usr/bin/python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --requirement "$requirements"
    cp "$requirements" "$venv"
  fi
  PATH=$venv/bin:$PATH
} >&2

# Has OpenCL use conda-forge's PoCL, since Debian 12's takes no SPIR-V. It does nothing if OCL_ICD_VENDORS already
# names a driver, or without micromamba.
use_opencl_driver() {
  local version=7.1 prefix=$cache/mote-opencl
  [[ ! -v OCL_ICD_VENDORS ]] && command -v micromamba >/dev/null || return 0
  if [[ $(cat "$prefix/version" 2>/dev/null) != "$version" ]]; then
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "pocl-cpu=$version"
    echo "$version" >"$prefix/version"
  fi
  export OCL_ICD_VENDORS=$prefix/etc/OpenCL/vendors
} >&2

# Installs PyTorch and sets `torch_packages` to its folder. It needs use_python_tools.
install_torch() {
  # conda-forge's newer builds need a newer libstdc++ than Debian 12 has.
  local version=2.4.1 prefix=$cache/mote-torch
  # shellcheck disable=SC2034
  torch_packages=$prefix/lib/python3.11/site-packages
  [[ $(cat "$prefix/version" 2>/dev/null) != "$version" ]] || return 0
  rm -rf "$prefix"
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "pytorch=$version=cpu_generic_py311*"
  else
    # This build brings gigabytes of CUDA libraries.
    pip install --quiet --target "$torch_packages" "torch==$version"
  fi
  echo "$version" >"$prefix/version"
} >&2
