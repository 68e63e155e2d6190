# Gives a machine with no GPU a software Vulkan driver, Mesa's lavapipe. It goes into the user's cache folder, needs no
# root, and changes nothing else. Source common.sh first.
# shellcheck shell=bash disable=SC2154

lavapipe=$cache/lavapipe

# need_adapter PROGRAM: makes sure that the kawara program, and whatever this shell runs later, finds an adapter.
need_adapter() {
    local program=$1 found
    found=$("$program" info --json 2>/dev/null) || true
    # A GPU will do, and so will a software driver that traces rays. Debian 12's own lavapipe is older than that.
    { lists_gpu "$found" || grep -q '"experimental_ray_query"' <<<"$found"; } && return

    if has_lavapipe; then
        say "no GPU was found; using the software driver in $lavapipe"
    elif have micromamba || have apt-get; then
        say "no GPU was found; installing a software driver in $lavapipe"
        install_lavapipe
    elif grep -q '"kind"' <<<"$found"; then
        return
    else
        fail "no graphics adapter was found; install your GPU's driver, Mesa's Vulkan drivers, or micromamba"
    fi
    local manifests=("$lavapipe"/share/vulkan/icd.d/*.json)
    export VK_DRIVER_FILES=${manifests[0]}
    export VK_ADD_LAYER_PATH=$lavapipe/share/vulkan/explicit_layer.d
    export LD_LIBRARY_PATH=$lavapipe/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    # Mesa complains when this is unset, as it is on a server.
    export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-$cache}
}

# lists_gpu JSON: whether what `kawara info --json` printed has an adapter that isn't software.
lists_gpu() {
    grep -Eq '"kind": ?"(discrete|integrated|virtual|other)"' <<<"$1"
}

has_lavapipe() {
    [ ! -e "$lavapipe.unfinished" ] && compgen -G "$lavapipe/share/vulkan/icd.d/*.json" >/dev/null
}

# Conda packages record their path, so the folder can't be built aside and renamed. A marker stands in for that.
install_lavapipe() {
    mkdir -p "$cache"
    touch "$lavapipe.unfinished"
    rm -rf "$lavapipe"
    if have micromamba; then
        # Pictures and the layer's findings change between releases, so these are the ones that the tests have run on.
        micromamba create --quiet --yes --prefix "$lavapipe" --override-channels --channel conda-forge \
            mesa-lavapipe=26.2 libvulkan-loader=1.4 vulkan-validation-layers=1.4.341 >&2
    else
        unpack_distribution_lavapipe >&2
    fi
    rm "$lavapipe.unfinished"
}

# Runs apt with lists and a cache of its own, and unpacks what it would have installed.
unpack_distribution_lavapipe() {
    local work=$lavapipe/apt release mirror package
    mkdir -p "$work"/{lists,archives}/partial
    cat /etc/apt/sources.list >"$work/sources.list" 2>/dev/null || true
    local apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o Debug::NoLocking=1
        -o "Dir::Etc::SourceList=$work/sources.list" -o "APT::Sandbox::User=$(id -un)")

    # Debian 12 keeps a Mesa with ray tracing and sparse textures in its backports.
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    local newest=()
    if [ "$release" = bookworm ]; then
        # shellcheck disable=SC2016
        mirror=$("${apt[@]}" indextargets --no-release-info --format '$(REPO_URI)' "Release: $release" | sed -n 1p)
        grep -rqs "^[^#]*$release-backports" /etc/apt/sources.list /etc/apt/sources.list.d ||
            echo "deb $mirror $release-backports main" >>"$work/sources.list"
        newest=(--target-release "$release-backports")
    fi
    # An unrelated source that is down is no reason to stop; a missing package fails the next step.
    "${apt[@]}" update || true
    "${apt[@]}" install --yes --download-only --reinstall --no-install-recommends "${newest[@]}" \
        mesa-vulkan-drivers libvulkan1
    for package in "$work"/archives/*.deb; do dpkg --extract "$package" "$lavapipe/files"; done
    rm -rf "$work"

    local driver=("$lavapipe"/files/usr/lib/*/libvulkan_lvp.so)
    ln -s "$(dirname "${driver[0]}")" "$lavapipe/lib"
    mkdir -p "$lavapipe/share/vulkan/icd.d"
    local manifests=("$lavapipe"/files/usr/share/vulkan/icd.d/lvp_icd*.json)
    sed 's|"[^"]*libvulkan_lvp.so"|"../../../lib/libvulkan_lvp.so"|' "${manifests[0]}" \
        >"$lavapipe/share/vulkan/icd.d/lvp_icd.json"
}
