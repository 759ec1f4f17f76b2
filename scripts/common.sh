# shellcheck shell=bash disable=SC2034
# What every script of the build and the test rig needs to know.

root=$(realpath "${BASH_SOURCE[0]%/*}/..")
build=$(realpath -m "${NAGI_BUILD:-$root/build}")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/nagi
all_kernels=(6.1 6.12 latest)
PATH=$PATH:/usr/sbin:/sbin

say() { echo "${0##*/}: $*" >&2; }
die() { say "$*" && exit "${failure_status:-1}"; }

# The comment at the head of a script is its help.
show_help() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

check_kernel() {
    [[ $1 != *' '* && " ${all_kernels[*]} " == *" $1 "* ]] ||
        die "unknown kernel '$1': choose from ${all_kernels[*]}"
}

# listed_packages LIST...
listed_packages() { awk '{ sub(/#.*/, "") } NF { print $1 }' "$@" | sort -u; }

# with_lock FILE COMMAND...
with_lock() {
    mkdir -p "${1%/*}"
    {
        flock 9
        "${@:2}" 9>&-
    } 9>"$1"
}
