# shellcheck shell=bash disable=SC2034
# What every script of the build and the test rig needs to know.

root=$(realpath "${BASH_SOURCE[0]%/*}/..")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/nagi
all_kernels=(6.1 6.12 latest)
PATH=$PATH:/usr/sbin:/sbin

say() { echo "${0##*/}: $*" >&2; }
die() { say "$*" && exit "${failure_status:-1}"; }

# The architecture to build for. `system` has the libraries to link with, and the guest's programs.
host_arch=${HOSTTYPE/aarch64/arm64}
arch=${NAGI_ARCH:-$host_arch}
debian_arch=${arch/x86_64/amd64} triplet=${arch/arm64/aarch64}-linux-gnu
# It ends the name of what the cache holds for each architecture.
arch_suffix=-$arch arch_suffix=${arch_suffix#-x86_64}
case $host_arch-$arch in
x86_64-x86_64 | arm64-arm64) cross=false system='' build=$root/build ;;
x86_64-arm64) cross=true system=$cache/root/$arch build=$root/build/$arch ;;
*) die "a machine with $host_arch cannot build for '$arch': x86_64 builds for x86_64 and arm64, and arm64 for itself" ;;
esac
build=$(realpath -m "${NAGI_BUILD:-$build}")

# The comment at the head of a script is its help.
show_help() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

check_kernel() {
    local known=${all_kernels[*]}
    if [[ $arch == arm64 ]]; then known+=' 6.12-64k'; fi
    [[ $1 != *' '* && " $known " == *" $1 "* ]] || die "unknown kernel '$1': choose from $known"
}

# Prints the archive of Debian's linux-source-6.12. Unless that is installed, it is downloaded to the current folder.
linux_sources() {
    local package=linux-source-6.12
    if [[ -f /usr/src/$package.tar.xz ]]; then
        cat "/usr/src/$package.tar.xz"
    else
        apt-get -qq download "$package" >&2
        dpkg-deb --fsys-tarfile "$package"_*.deb | tar -xO "./usr/src/$package.tar.xz"
    fi
}

# listed_packages LIST...: after a name, an architecture means only there, and `host` means never in a root.
listed_packages() {
    awk -v arch="$arch" -v cross="$cross" '{ sub(/#.*/, "") }
        { for (i = 2; i <= NF; i++) if ($i == "host" ? cross == "true" : $i != arch) next }
        NF { print $1 }' "$@" | sort -u
}

# The host's sources of Debian 12, as lines of a sources.list.
bookworm_sources() {
    # shellcheck disable=SC2016
    apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' 'Component: main' |
        grep -E ' (bookworm|oldstable)(-security|-updates)? ' | sort -u | grep . ||
        die "apt knows no mirror of Debian 12: its sources, with security, and apt-get update are needed"
}

# with_lock FILE COMMAND...
with_lock() {
    mkdir -p "${1%/*}"
    {
        flock 9
        "${@:2}" 9>&-
    } 9>"$1"
}
