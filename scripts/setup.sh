# Shared by scripts/run, scripts/test and .ci/run: finds what is missing and installs it.
# Everything is said on stderr, since stdout may be a CSV.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
missing_packages=()
missing_list=

say() { printf 'clscope: %s\n' "$*" >&2; }
fail() { say "$@"; exit 2; }

on_linux() { [[ $(uname -s) == Linux ]]; }
has_program() { command -v "$1" >/dev/null; }

has_file() {
  local file
  for file; do [[ -e $file ]] && return; done
  return 1
}

library_path() {
  PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null | awk -v name="$1" '$1 == name && !seen++ {print $NF}'
}
has_library() { [[ -n $(library_path "$1") ]]; }

has_driver() {
  [[ -n ${OCL_ICD_VENDORS:-}${OCL_ICD_FILENAMES:-} ]] && return
  # Boards ship the driver itself as libOpenCL, and a loader would hide it.
  local file
  file=$(library_path libOpenCL.so.1)
  [[ -n $file ]] || file=$(library_path libOpenCL.so)
  [[ -n $file ]] && ! grep -qa OCL_ICD_VENDORS "$file" && return
  if [[ -n $file ]] && has_program clinfo; then
    [[ $(clinfo -l 2>/dev/null) == *Device* ]]
    return
  fi
  # Mesa registers its drivers whether or not they have a device.
  for file in /etc/OpenCL/vendors/*.icd; do
    [[ -e $file && $file != */mesa.icd && $file != */rusticl.icd ]] && return
  done
  return 1
}

has_loader() { has_library libOpenCL.so.1 || has_library libOpenCL.so; }
has_libclang() {
  has_file "${LIBCLANG_PATH:-}" /usr/lib/llvm*/lib/libclang.so /usr/lib/llvm/*/lib*/libclang.so /usr/lib*/libclang.so
}

# need DEBIAN_PACKAGE PURPOSE TEST...: notes the package as missing unless TEST succeeds.
need() {
  local package=$1 purpose=$2
  shift 2
  [[ " ${missing_packages[*]:-} " == *" $package "* ]] || "$@" && return
  missing_packages+=("$package")
  missing_list+=$(printf '\n  %-22s %s' "$package" "$purpose")
}

need_basics() {
  need gcc 'to link' has_program cc
  need ffmpeg 'to read video' has_program ffprobe
  on_linux || return 0
  need libc6-dev 'to link' has_file /usr/include/stdlib.h
  need linux-libc-dev 'to build camera support' has_file /usr/include/linux/videodev2.h
  need libclang-dev 'to build camera support' has_libclang
  need ocl-icd-libopencl1 'the OpenCL loader' has_loader
  need pocl-opencl-icd 'PoCL, OpenCL on the CPU, as no driver was found' has_driver
}

need_window() {
  on_linux || return 0
  need libgl1 'to draw the window' has_library libGL.so.1
  need libegl1 'to draw the window' has_library libEGL.so.1
  need libgl1-mesa-dri 'to draw the window' has_file /usr/lib*/dri/* /usr/lib/*/dri/*
  need libxkbcommon-x11-0 'for the keyboard' has_library libxkbcommon-x11.so.0
  need libxcursor1 'for the pointer' has_library libXcursor.so.1
  need libxi6 'for the pointer' has_library libXi.so.6
  need zenity 'for file dialogs' has_file "$(command -v zenity)" /usr/share/xdg-desktop-portal/portals/*.portal
}

as_root() {
  if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

# Goes on whatever happens: much works without ffmpeg or a dialog, and the rest fails with its own message.
install_missing() {
  [[ -n $missing_list ]] || return 0
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  if ! has_program apt-get; then
    say "these are missing. The names are Debian's: install your system's equivalents.$missing_list"
  elif [[ $EUID -ne 0 ]] && ! has_program sudo; then
    say "these are missing:$missing_list"
    say "there is no sudo, so run this as root: apt-get install ${missing_packages[*]}"
  else
    say "installing with apt-get:$missing_list"
    as_root "${apt[@]}" update >&2 || say 'the package lists could not all be updated'
    as_root "${apt[@]}" install -y --no-install-recommends "${missing_packages[@]}" >&2 ||
      say "that failed. Run this as root: apt-get install ${missing_packages[*]}"
  fi
  missing_packages=()
  missing_list=
}

require_rust() {
  local wanted found rustup_bin=${CARGO_HOME:-${HOME:-}/.cargo}/bin
  wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$root/Cargo.toml")
  # A shell that was open when rustup was installed does not know of it yet.
  has_program cargo || PATH=$rustup_bin:$PATH
  has_program cargo || fail "cargo was not found. Install Rust $wanted or newer from https://rustup.rs and run this again."
  found=$(cargo --version | awk '{print $2}') || fail "cargo does not start. With rustup, run: rustup default stable"
  [[ $(printf '%s\n' "$wanted" "$found" | sort -t. -k1,1n -k2,2n | sed -n 1p) == "$wanted" ]] ||
    fail "cargo $found is too old: $wanted or newer is needed. Run 'rustup update stable', or install Rust from https://rustup.rs."
}

need_python() {
  need python3-venv 'for the Python tools' python3_makes_venvs
}
python3_makes_venvs() { python3 -c 'import ensurepip, venv' 2>/dev/null; }

# make_venv FOLDER REQUIREMENTS: makes it anew when the requirements have changed or its Python has gone.
make_venv() {
  local folder=$1 requirements=$2
  [[ -x $folder/bin/python && $(cat "$folder/requirements.txt" 2>/dev/null) == "$(cat "$requirements")" ]] && return
  say "installing the Python packages of ${requirements#"$root"/} in ${folder#"$root"/}"
  if ! python3 -m venv --clear "$folder" ||
    ! "$folder/bin/python" -m pip install -q --disable-pip-version-check -r "$requirements" >&2; then
    fail 'the Python packages could not be installed. Check the messages above and the network, and run this again.'
  fi
  cp "$requirements" "$folder/requirements.txt"
}
