#!/bin/bash
# The RPM packages can be built, installed, used, upgraded and removed, as far as Debian's rpm can show.
# timeout: 3600
# shellcheck disable=SC2317
. "${0%/*}/../installed.sh"

must 'the packages are built' "$root/scripts/build-rpm"
cp "$NAGI_BUILD"/rpm/*.rpm .
version=$(rpm -qp --qf '%{version}' nagi-dkms-*.rpm)
same "they have the project's version" "$(mcexec --version | grep -oF "$version")" "$version"
rpm -qpl --noghost ./*.rpm >shipped
mkdir source && rpm2cpio nagi-dkms-*.rpm | cpio --quiet -idD source
build_with_dkms "$version" 6.12

try_packages() {
    hide_other_modules
    must 'the packages install' rpm -i --nodeps ./*.rpm
    contains 'DKMS knows the module' "$(dkms status)" "nagi/$version"
    echo '# mine' >>/etc/nagi.conf
    must 'they install again over themselves' rpm -U --nodeps --replacepkgs ./*.rpm
    contains 'DKMS still knows the module' "$(dkms status)" "nagi/$version"
    same 'the settings are kept' "$(tail -n 1 /etc/nagi.conf)" '# mine'
    install_with_dkms "$version"

    must 'the LWK boots' mcreboot.sh -c 2-3 -m 512M@0
    check_job mcexec
    check 'the packages are removed while it runs' \
        rpm -e --nodeps nagi nagi-dkms nagi-slurm {libihk,libxpmem,nagi-comm}{,-devel}
    same 'which stops the LWK' "$(</sys/devices/system/cpu/online) $(grep -c ^nagi /proc/modules)" '0-3 0'
    same 'and leaves none of their files' "$(xargs ls -d <shipped 2>/dev/null)" ''
    same 'nor a module' "$(find /var/lib/dkms "/lib/modules/$(uname -r)/" -name 'nagi*')" ''
}
finish_in_guest "version=$version; try_packages"
