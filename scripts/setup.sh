# Sourced by the other scripts. Each `need_` function installs one thing, unless it is already there.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

data=${XDG_DATA_HOME:-$HOME/.local/share}/warpfit

fail() {
    echo "error: $*" >&2
    exit 1
}

# from_conda_forge FOLDER [--no-deps] PACKAGE...: the folder appears whole or not at all.
from_conda_forge() {
    local folder=$1 partial
    shift
    command -v micromamba >/dev/null || return 1
    echo "Installing $* from conda-forge into $folder" >&2
    mkdir -p "$(dirname "$folder")"
    partial=$(mktemp -d "$folder.partial.XXXXXX")
    micromamba create --yes --quiet --override-channels -c conda-forge -p "$partial/env" "$@" >&2 &&
        mv -T "$partial/env" "$folder" 2>/dev/null
    rm -rf "$partial"
    [ -d "$folder" ]
}

# Kernels are built against `core`, compiled from source for the GPU.
need_rust_src() {
    command -v rustc >/dev/null || fail "Rust is not installed; see https://rustup.rs"
    [ -n "${WARPFIT_RUST_SRC:-}" ] && return
    local release place
    release=$(rustc -vV | sed -n 's/^release: //p')
    for place in "$(rustc --print sysroot)" "$data/rust-src/$release"; do
        [ -f "$place/lib/rustlib/src/rust/library/core/src/lib.rs" ] && return
    done
    from_conda_forge "$data/rust-src/$release" --no-deps "rust-src=$release" && return
    command -v rustup >/dev/null && rustup component add rust-src && return
    fail "cannot install rust-src for Rust $release; install it, or set WARPFIT_RUST_SRC to a copy"
}

# The tests assemble every kernel, for GPUs up to sm_120.
need_ptxas() {
    [ -n "${WARPFIT_PTXAS:-}" ] && return
    if command -v ptxas >/dev/null && [[ $(ptxas --help) == *sm_120* ]]; then
        WARPFIT_PTXAS=$(command -v ptxas)
    else
        [ -d "$data/ptxas" ] || from_conda_forge "$data/ptxas" --no-deps "cuda-nvcc-tools=13" || ptxas_from_pypi ||
            fail "the tests need ptxas from CUDA 12.8 or later; install it, micromamba or pip, or set WARPFIT_PTXAS"
        WARPFIT_PTXAS=$(find "$data/ptxas" -name ptxas -type f -path '*/bin/*' | head -n 1)
    fi
    export WARPFIT_PTXAS
}

# NVIDIA publishes it there too.
ptxas_from_pypi() {
    python3 -m pip install --quiet --no-deps --target "$data/ptxas" nvidia-cuda-nvcc-cu12 >&2
}

# Makes LLVM 23 the back end, whichever rustc has.
need_newest_llvm() {
    [ -d "$data/llvm/23" ] || from_conda_forge "$data/llvm/23" libllvm23 || fail "cannot install LLVM 23, which takes micromamba"
    WARPFIT_LLVM=$(find "$data/llvm/23/lib" -name 'libLLVM.so.23*' -type f)
    export WARPFIT_LLVM
}

# Puts a tested release of Rust that is not the machine's own first on the PATH.
need_other_rust() {
    local release=1.96.0
    [[ $(rustc -V) == "rustc 1.96."* ]] && release=1.95.0
    # Without the C compiler that it depends on: the machine's own links.
    [ -d "$data/rust/$release" ] ||
        from_conda_forge "$data/rust/$release" --no-deps {rust,rust-src,rust-std-x86_64-unknown-linux-gnu}="$release" ||
        fail "cannot install Rust $release, which takes micromamba"
    export PATH=$data/rust/$release/bin:$PATH
    unset WARPFIT_RUST_SRC
}

# The tests and the tools that the scripts run, with the same libraries as `cargo test` builds. `--all-targets`, or a
# part of the workspace, would give those other features, and everything would be built twice. Arguments go to cargo.
build_tests() {
    cargo build --workspace --locked --tests --bin warpfit --bin warpfit-fuzz --bin warpfit-api-guard \
        --example device-arguments "$@"
}
