# shellcheck shell=bash disable=SC2154
# Trees of Debian 13's packages in the cache. They are only unpacked, so no root rights are needed.
. "${BASH_SOURCE[0]%/*}/../../../scripts/common.sh"
. "$root/scripts/trixie.sh"

emulators=$cache/trixie/emulators
trixie_root=$cache/trixie/root

# unpack_tree TREE FINISH LIST...: runs in a subshell, and does nothing if the tree has these packages.
unpack_tree() (
    set -euo pipefail
    wanted=$(listed_packages "${@:3}")
    [[ ! -f $1/wanted || $(<"$1/wanted") != "$wanted" ]] || exit 0
    say "fetching Debian 13's packages into $1"
    update_trixie
    mapfile -t names <<<"$wanted"
    packages=$(with_dependencies "${names[@]}")
    rm -rf "$1"
    mkdir -p "$1"/{debs,usr/{bin,sbin,lib,lib64}}
    cd "$1"
    ln -s usr/{bin,sbin,lib,lib64} .
    # shellcheck disable=SC2086
    (cd debs && own_apt get -qq download $packages)
    for deb in debs/*.deb; do
        dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink --no-same-owner --exclude ./usr/share/doc
    done
    rm -r debs
    "$2"
    echo "$wanted" >wanted
)

# What the packages' own scripts would have done.
configure_root() {
    cp usr/share/base-passwd/passwd.master etc/passwd
    cp usr/share/base-passwd/group.master etc/group
    cp usr/share/libc-bin/nsswitch.conf etc
    echo '127.0.0.1 localhost nagi-guest' >etc/hosts
    ln -s mawk usr/bin/awk
    ln -s gcc usr/bin/cc
    ln -s g++ usr/bin/c++
    for daemon in usr/sbin/slurm*-wlm; do ln -s "${daemon##*/}" "${daemon%-wlm}"; done
}

fetch_emulators() {
    with_lock "$emulators.lock" unpack_tree "$emulators" use_own_libraries "$root/test/site/trixie/emulators.txt"
}

fetch_trixie_root() {
    with_lock "$trixie_root.lock" unpack_tree "$trixie_root" configure_root "$root/test/site/trixie/root.txt" \
        "$root"/{.,common,ihk,mcexec,mcexec/record,slurm,tools/*}/packages.txt
}
