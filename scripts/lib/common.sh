# What the scripts share. Source it; it leaves the shell in the repository's root.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/kawara

say() { echo "kawara: $*" >&2; }
fail() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

# Where cargo puts what it builds.
target_folder() {
    cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/'
}

# The mesh optimiser is C++, which a machine with only Rust may have no compiler for.
need_compiler() {
    have cargo || fail "Rust is not installed; see https://rustup.rs"
    have "${CXX:-c++}" && return
    have apt-get || fail "install a C++ compiler, then run this again"
    say "no C++ compiler was found; installing g++"
    install_packages g++
}

install_packages() {
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@"
}

# The viewer's tests drive its window on a virtual display. Without one they are skipped, which CI doesn't allow.
need_virtual_display() {
    have dpkg && have apt-get || return 0
    local packages=(xvfb xauth xdotool libx11-xcb1 libxcursor1 libxi6 libxkbcommon-x11-0)
    dpkg --status "${packages[@]}" &>/dev/null && return
    if [ "$(id -u)" = 0 ] || [ "${CI:-}" = true ]; then
        say "installing a virtual display for the viewer's tests"
        install_packages "${packages[@]}"
    else
        say "the viewer's tests need these packages: ${packages[*]}"
    fi
}
