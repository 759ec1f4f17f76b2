# shellcheck shell=bash disable=SC2154
# Packages of Debian 13 for a host that runs Debian 12. apt gets sources and a state of its own, in the cache,
# so nothing is installed and the host's sources stay as they are.

apt_state=$cache/trixie/apt
if $cross; then apt_state+=-$arch; fi

debian_mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | grep -m1 . ||
        die "apt knows no mirror of Debian: its sources and apt-get update are needed"
}

# own_apt get|cache ARGUMENT...
own_apt() { "apt-$1" -c "$apt_state/apt.conf" "${@:2}"; }

# update_own_apt <SOURCES: it knows the packages of this host's architecture, and of the one to build for.
update_own_apt() {
    mkdir -p "$apt_state"/{lists/partial,none}
    : >"$apt_state/status"
    sed 's,^deb,& [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg],' >"$apt_state/sources.list"
    cat >"$apt_state/apt.conf" <<END
Dir::State "$apt_state";
Dir::State::status "$apt_state/status";
Dir::Cache "$apt_state";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Etc::SourceList "$apt_state/sources.list";
Dir::Etc::SourceParts "$apt_state/none";
Dir::Etc::PreferencesParts "$apt_state/none";
#clear APT::Architectures;
APT::Architectures "$(dpkg --print-architecture),$debian_arch";
APT::Install-Recommends "false";
APT::Sandbox::User "$(id -un)";
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
    with_lock "$apt_state.lock" own_apt get -qq update --error-on=any
}

update_trixie() {
    local mirror
    mirror=$(debian_mirror)
    printf 'deb %s %s main\n' "$mirror" trixie "$mirror" trixie-backports | update_own_apt
}

# with_dependencies APT_ARGUMENT...: prints PACKAGE=VERSION for all that an empty system would have to install.
with_dependencies() {
    own_apt get -qq --simulate install "$@" | awk '$1 == "Inst" { print $2 "=" substr($3, 2) }'
}

# Points the programs under the current folder at the C library and the other libraries beside them.
use_own_libraries() {
    local program loader libraries=$PWD/usr/lib/$HOSTTYPE-linux-gnu
    while IFS= read -rd '' program; do
        if loader=$(patchelf --print-interpreter "$program" 2>/dev/null); then
            patchelf --set-interpreter "$libraries/${loader##*/}" "$program"
            patchelf --force-rpath --set-rpath "$libraries" "$program"
        fi
    done < <(find usr -type f -executable ! -name '*.so*' -print0)
}
