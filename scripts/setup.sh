# Sourced by the other scripts: installs what is missing, and builds. It prints only to stderr.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
venv=$build/venv
llvm=14  # Both Debian 12 and Ubuntu 24.04 have it.

say() { echo "kgen: $*" >&2; }
die() { say "$@"; exit 1; }

# Installs those of the given Debian or Ubuntu packages that are missing.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian or Ubuntu, so please see that these are installed: $*"
    return
  fi
  local installed package missing=() sudo=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]} with apt-get"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "there is no sudo; as root, run: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  "${sudo[@]}" apt-get update -qq >&2 || say "apt-get update failed; trying with the lists at hand"
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

need_venv() {
  [[ -x $venv/bin/pip && -x $venv/bin/python ]] && return
  need_packages python3-venv ca-certificates
  say "making a Python environment in $venv"
  python3 -m venv --clear "$venv" >&2
}

# Installs a requirements file into the environment, unless this version of it is there.
need_python_packages() {
  need_venv
  local stamp=$venv/${1##*/}
  cmp -s "$1" "$stamp" && return
  say "installing the Python packages of ${1#"$root/"}"
  "$venv/bin/pip" install -q --disable-pip-version-check -r "$1" >&2
  cp "$1" "$stamp"
}

# unpack_wheels FOLDER REQUIREMENT...
unpack_wheels() {
  need_venv
  rm -rf "$1"
  "$venv/bin/pip" install -q --disable-pip-version-check --no-deps --target "$@" >&2
}

is_toolkit() {
  [[ -f $1/include/cudaTypedefs.h && -f $1/include/nvrtc.h ]] &&
    { compgen -G "$1/lib*/libnvrtc.so.*" || compgen -G "$1/lib/*/libnvrtc.so.*"; } >/dev/null
}

# Sets CUDA_HOME to a toolkit, or else to the headers and NVRTC from NVIDIA's wheels.
need_cuda() {
  local home
  for home in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda "$build/cuda"; do
    if [[ -n $home ]] && is_toolkit "$home"; then
      export CUDA_HOME=$home
      return
    fi
  done
  say "no CUDA toolkit found; fetching NVIDIA's headers and NVRTC into $build/cuda"
  local wheels=$build/wheels driver
  rm -rf "$build/cuda"
  # Drivers before 580 cannot load what CUDA 13 compiles.
  driver=$(grep -oE '[0-9]{3}\.[0-9]+' /proc/driver/nvidia/version 2>/dev/null | head -1 || true)
  if [[ -n $driver ]] && ((${driver%.*} < 580)); then
    unpack_wheels "$wheels" 'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-nvrtc-cu12==12.9.*'
    cp -r "$wheels"/nvidia/cuda_nvrtc/{include,lib} "$wheels/nvidia/cu13"
  else
    unpack_wheels "$wheels" 'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-nvrtc==13.0.*'
  fi
  mv "$wheels/nvidia/cu13" "$build/cuda"
  rm -rf "$wheels"
  export CUDA_HOME=$build/cuda
}

# Puts nvdisasm, which `kgen sass` runs, on the PATH.
need_nvdisasm() {
  PATH=$PATH:$CUDA_HOME/bin:$build/nvdisasm/nvidia/cu13/bin
  command -v nvdisasm >/dev/null && return
  say "fetching NVIDIA's nvdisasm into $build/nvdisasm"
  unpack_wheels "$build/nvdisasm" 'nvidia-cuda-nvdisasm==13.*'
}

# Also takes a lock, which `unlock` gives back, so that scripts started together build only once.
need_build_tools() {
  mkdir -p "$build"
  exec {lock}>"$build/.lock"
  flock "$lock"
  need_packages g++ cmake ninja-build libfmt-dev libxxhash-dev nlohmann-json3-dev libcli11-dev
  need_cuda
}

unlock() { exec {lock}>&-; }

# need_older_nvrtc VARIABLE FOLDER VERSION: for the tests, which find it through the variable.
need_older_nvrtc() {
  export "$1=$build/$2/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"
  [[ -f ${!1} ]] && return
  say "fetching NVRTC $3 into $build/$2"
  unpack_wheels "$build/$2" "nvidia-cuda-nvrtc-cu12==$3.*"
}

need_test_tools() {
  need_packages libgtest-dev libgmock-dev libbenchmark-dev "llvm-$llvm-tools" redis-server python3-dev \
    libhiredis-dev locales pkg-config git
  need_python_packages "$root/scripts/requirements-test.txt"
  need_nvdisasm
  need_older_nvrtc KGEN_TEST_NVRTC12 nvrtc12 12.9
  # NVIDIA built 12.0's wheel for x86-64 only.
  [[ $(uname -m) != x86_64 ]] || need_older_nvrtc KGEN_TEST_OLDEST_NVRTC nvrtc12.0 12.0
}

# configure FOLDER OPTION...: a new folder gets Ninja and a unity build, which is far quicker from
# cold. One that exists keeps its generator and its choice.
configure() {
  local folder=$1 fresh=()
  shift
  [[ -f $folder/CMakeCache.txt ]] || fresh=(-G Ninja -DCMAKE_UNITY_BUILD=ON)
  cmake -S "$root" -B "$folder" --log-level=WARNING "${fresh[@]}" "$@" >&2
}
