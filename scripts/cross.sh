# What scripts/cross-check and scripts/phone-check share. They set `version` to a release of Rust.
# shellcheck shell=sh disable=SC2154

mkdir -p "${CARGO_TARGET_DIR:-target}/cross"
work=$(realpath "${CARGO_TARGET_DIR:-target}/cross")
rust=$work/rust-$version

# Installs Rust with the standard libraries of these targets. `src` stands for their source.
install_rust() {
    parts=$(printf "rust-std-%s=$version\n" x86_64-unknown-linux-gnu "$@" | sed s/std-src/src/)
    # Its dependencies are a C compiler, and the system's serves.
    # shellcheck disable=SC2086
    scripts/conda-packages "$rust" --no-deps "rust=$version" $parts
}

# Unpacks PoCL for this Debian architecture, with an apt that has its own state and sees nothing
# installed.
install_sysroot() {
    sysroot=$work/$1
    [ ! -e "$sysroot/ready" ] || return 0
    rm -rf "$sysroot"
    mkdir -p "$sysroot/apt/lists/partial" "$sysroot/apt/archives/partial"
    touch "$sysroot/apt/status"
    set -- apt-get -qq -o APT::Architecture="$1" -o APT::Architectures="$1" -o Debug::NoLocking=true \
        -o APT::Sandbox::User="$(id -un)" -o Dir::State="$sysroot/apt" \
        -o Dir::State::status="$sysroot/apt/status" -o Dir::Cache="$sysroot/apt"
    "$@" update
    "$@" install --yes --download-only --no-install-recommends pocl-opencl-icd
    for package in "$sysroot"/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$sysroot"
    done
    rm -r "$sysroot/apt"
    touch "$sysroot/ready"
}

# emulate arm64|armhf DEVICE PROGRAM [ARGUMENT...] runs a program under qemu, in an empty folder.
emulate() (
    case $1 in
    arm64) gnu=aarch64-linux-gnu llvm=aarch64-unknown-linux-gnu cpu=cortex-a53 ;;
    armhf) gnu=arm-linux-gnueabihf llvm=arm-unknown-linux-gnueabihf cpu=cortex-a15 ;;
    esac
    sysroot=$work/$1 device=$2
    shift 2
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    # PoCL links each kernel with a program of this name.
    libgcc=$(dirname "$($gnu-gcc -print-libgcc-file-name)")
    printf '#!/bin/sh\nexec %s-ld -L"%s" "$@"\n' $gnu "$libgcc" >"$scratch/$llvm-ld"
    chmod +x "$scratch/$llvm-ld"
    cd "$scratch" || exit
    # qemu shows the sysroot's files in place of the system's, so discovery goes its usual way.
    env -i PATH="$scratch:$PATH" HOME="$scratch" ANYCL_DEVICE="$device" \
        timeout 600 "qemu-${gnu%%-*}" -cpu $cpu -L "$sysroot" \
        -E LD_LIBRARY_PATH="$sysroot/usr/lib/$gnu" "$@"
)
