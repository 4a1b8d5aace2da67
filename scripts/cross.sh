# Shared by the scripts that build for other systems. They keep all that they fetch and build in target/cross.
# shellcheck shell=bash

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
cd "$root" || exit
require_rust
cross=$root/target/cross
export CARGO_TARGET_DIR=$cross
mkdir -p "$cross"

has_target() { has_file "$(rustc --print target-libdir --target "$1")"/libstd-*.rlib; }

# from_conda_forge FOLDER ARGUMENT...
from_conda_forge() {
  has_program micromamba || fail "micromamba was not found. It fetches ${*: -1} from conda-forge: install it from mamba.readthedocs.io."
  micromamba create --yes --quiet --channel conda-forge --prefix "$@" >&2
}

# use_target TARGET: makes cargo able to build for it. Where rustup cannot add it, its standard library is built from
# source, in a copy of the toolchain.
use_target() {
  local target=$1 copy=$cross/toolchain
  has_target "$target" && return
  if [[ $("$copy/bin/rustc" -V 2>/dev/null) != "$(rustc -V)" ]]; then
    timeout 300 rustup target add "$target" 2>/dev/null && return
    rm -rf "$copy" && mkdir -p "$copy"
    cp -a "$(rustc --print sysroot)/lib" "$copy"
    if [[ ! -d $copy/lib/rustlib/src ]]; then
      from_conda_forge "$copy/source" --no-deps "rust-src=$(rustc -V | cut -d' ' -f2)"
      mv "$copy/source/lib/rustlib/src" "$copy/lib/rustlib"
    fi
    cp -a "$(rustc --print sysroot)/bin" "$copy"
  fi
  PATH=$copy/bin:$PATH
  hash -r
  has_target "$target" || build_standard_library "$target" "$copy/lib/rustlib/$target/lib"
}

build_standard_library() {
  local target=$1 folder=$2 work
  say "building Rust's standard library for $target"
  work=$(mktemp -d)
  cargo init --quiet --lib --vcs none --name empty "$work"
  # Cargo gives all crates one panic strategy, and this crate needs its own.
  cat >"$work/wrapper" <<'WRAPPER'
#!/bin/sh
case "$*" in *"--crate-name panic_abort "*) exec "$@" -Cpanic=abort ;; esac
exec "$@"
WRAPPER
  chmod +x "$work/wrapper"
  RUSTC_BOOTSTRAP=1 RUSTC_WRAPPER=$work/wrapper CARGO_TARGET_DIR=$work/out cargo build --quiet --release \
    --manifest-path "$work/Cargo.toml" --target "$target" -Zbuild-std=std,panic_unwind,panic_abort,test
  rm "$work/out/$target"/release/deps/libempty-*
  mkdir -p "$folder"
  cp "$work/out/$target"/release/deps/*.{rlib,rmeta} "$folder"
  rm -r "$work"
}
