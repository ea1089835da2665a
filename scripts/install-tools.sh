# Sourced by test scripts in the checkout's root. Each function puts a tool on PATH.
# What is missing is installed with micromamba into $PROMPTC_TOOLS, or else with rustup.
tools=${PROMPTC_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/promptc-tools}
export DO_NOT_TRACK=1 npm_config_ignore_scripts=true npm_config_update_notifier=false npm_config_loglevel=error

# install_tool DIRECTORY ADVICE PACKAGES...
install_tool() {
  prefix=$tools/$1 advice=$2
  shift 2
  if [ ! -f "$prefix/complete" ]; then
    command -v micromamba >/dev/null || { echo "error: $advice, or install micromamba" >&2; exit 1; }
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" >/dev/null
    touch "$prefix/complete"
  fi
  PATH=$prefix/bin:$PATH
}

# add_rust_targets TARGETS...
add_rust_targets() {
  for rust_target in "$@"; do
    if [ -d "$(rustc --print target-libdir --target "$rust_target")" ]; then
      continue
    elif command -v micromamba >/dev/null || ! command -v rustup >/dev/null; then
      # One toolchain has every target that a script needs, so that they share build scripts and macros.
      install_tool rust-targets "add the Rust target $rust_target" rust=1.96 rust-std-wasm32-unknown-unknown=1.96 \
        rust-std-aarch64-apple-darwin=1.96 rust-std-x86_64-pc-windows-msvc=1.96
      hash -r
    else
      rustup target add "$rust_target"
    fi
  done
}

install_node() {
  node -e 'const [major, minor] = process.versions.node.split("."); process.exit(major * 100 + +minor < 2222 ? 1 : 0)' 2>/dev/null ||
    install_tool node "install Node 22.22 or later" nodejs=24
}
