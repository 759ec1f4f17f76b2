# shellcheck shell=bash disable=SC2154
# Packages of Debian 13 for a host that runs Debian 12. apt gets sources and a state of its own, in the cache,
# so nothing is installed and the host's sources stay as they are.

trixie_state=$cache/trixie/apt

debian_mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | grep -m1 . ||
        die "apt knows no mirror of Debian: its sources and apt-get update are needed"
}

# trixie_apt get|cache ARGUMENT...
trixie_apt() { "apt-$1" -c "$trixie_state/apt.conf" "${@:2}"; }

update_trixie() {
    local mirror suite
    mirror=$(debian_mirror)
    mkdir -p "$trixie_state"/{lists/partial,none}
    : >"$trixie_state/status"
    for suite in trixie trixie-backports; do
        echo "deb [arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
    done >"$trixie_state/sources.list"
    cat >"$trixie_state/apt.conf" <<END
Dir::State "$trixie_state";
Dir::State::status "$trixie_state/status";
Dir::Cache "$trixie_state";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Etc::SourceList "$trixie_state/sources.list";
Dir::Etc::SourceParts "$trixie_state/none";
Dir::Etc::PreferencesParts "$trixie_state/none";
APT::Install-Recommends "false";
APT::Sandbox::User "$(id -un)";
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
    with_lock "$trixie_state.lock" trixie_apt get -qq update --error-on=any
}

# with_dependencies APT_ARGUMENT...: prints PACKAGE=VERSION for all that an empty system would have to install.
with_dependencies() {
    trixie_apt get -qq --simulate install "$@" | awk '$1 == "Inst" { print $2 "=" substr($3, 2) }'
}

# Points the programs under the current folder at the C library and the other libraries beside them.
use_own_libraries() {
    local program libraries=$PWD/usr/lib/x86_64-linux-gnu
    while IFS= read -rd '' program; do
        if patchelf --print-interpreter "$program" &>/dev/null; then
            patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" "$program"
            patchelf --force-rpath --set-rpath "$libraries" "$program"
        fi
    done < <(find usr -type f -executable ! -name '*.so*' -print0)
}
