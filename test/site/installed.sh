# shellcheck shell=bash
# For host tests that build something and then try it in a guest, where the project is out of sight.
. "${BASH_SOURCE[0]%/*}/../lib/tap.sh"

root=$(realpath "${BASH_SOURCE[0]%/*}/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
cp "$NAGI_BUILD/test/workloads/omp-gcc" "$scratch"
cd "$scratch" || exit

# must NAME COMMAND...: a check without which the rest makes no sense.
must() {
    local failed=$tap_failed
    check "$@"
    ((tap_failed == failed)) || done_testing
}

hide_project() {
    mount -t tmpfs tmpfs "$NAGI_BUILD" && mount -t tmpfs tmpfs "$root" || exit
    unset NAGI_BUILD
    PATH=/bin:/usr/bin:/sbin:/usr/sbin
}

# build_with_dkms VERSION SERIES, from the folder `source`. An emulated guest would take a quarter of an hour
# to compile the module. So DKMS does it here, in trees of its own, and the guest's DKMS installs the result.
build_with_dkms() {
    local linux
    linux=$(realpath "$NAGI_BUILD/linux/$2")
    mkdir -p built modules
    PATH=$linux/usr/bin:$PATH:/usr/sbin must "DKMS builds the module for Linux $2" \
        dkms build "nagi/$1" -k "$(<"$linux/release")" --sourcetree "$scratch/source/usr/src" \
        --dkmstree "$scratch/built" --installtree "$scratch/modules" \
        --kernelsourcedir "$(realpath "$linux/headers")" --directive sign_file=none
}

# install_with_dkms VERSION
install_with_dkms() {
    cp -a "built/nagi/$1/$(uname -r)" "/var/lib/dkms/nagi/$1/"
    must 'DKMS installs the module' dkms install "nagi/$1"
}

# depmod is slow, unless Debian's own modules are out of its sight.
hide_other_modules() { mount -t tmpfs tmpfs "/lib/modules/$(uname -r)/kernel"; }

# check_job MCEXEC
check_job() {
    local user=(setpriv --reuid nobody --regid nogroup --clear-groups)
    same 'a user gets the LWK' "$("${user[@]}" "$1" perl -e 'print syscall(732)')" 0
    contains 'and runs an OpenMP job there' "$(OMP_NUM_THREADS=2 "${user[@]}" "$1" ./omp-gcc 2>&1)" queens=352
}

# finish_in_guest FUNCTION: the guest gets this shell's functions, and goes on with its TAP.
finish_in_guest() {
    "$root/test/vm" --timeout 1200 -- bash -c \
        "$(declare -f && declare -p root tap_count tap_failed); hide_project; $1; done_testing"
    exit
}
