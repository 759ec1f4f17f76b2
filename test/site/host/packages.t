#!/bin/bash
# What `make deb` built passes lintian, and can be installed, used through systemd, and removed.
# timeout: 3600
# shellcheck disable=SC2317
. "${0%/*}/../installed.sh"

must 'the packages are built' cp "$NAGI_BUILD"/deb/*.deb .
check 'lintian finds no error' lintian --allow-root --fail-on error ./*.deb
for deb in *.deb; do dpkg-deb --fsys-tarfile "$deb" | tar -t; done | sed -n 's|^\.\(.*[^/]\)$|\1|p' >shipped
check 'they ship the settings' grep -x /etc/nagi.conf shipped

dpkg-deb -x nagi-dkms_*.deb source
for linux in "$NAGI_BUILD"/linux/*; do build_with_dkms "$(dpkg-deb -f nagi-dkms_*.deb Version)" "${linux##*/}"; done

# The guest's first process is no systemd, so one runs in a PID namespace. It starts nothing but udev.
start_systemd() {
    rm -rf {/etc,/lib}/systemd/system/*.wants /lib/systemd/system-generators
    mount -t tmpfs tmpfs /run
    container='test' unshare --pid --fork --mount-proc /lib/systemd/systemd --unit=systemd-udevd.service \
        --show-status=no </dev/null &>/dev/null &
    for _ in {1..120}; do
        systemd_pid=$(pgrep -P $!) && inside systemctl is-active -q systemd-udevd 2>/dev/null && return
        sleep 1
    done
    echo 'Bail out! systemd did not start' && exit 1
}

inside() { nsenter --target "$systemd_pid" --pid --mount --wd="$PWD" "$@"; }
online() { cat /sys/devices/system/cpu/online; }

try_packages() {
    local packages=(nagi nagi-dkms nagi-slurm libihk1 libihk-dev nagi-comm nagi-comm-dev libxpmem0 libxpmem-dev) version
    # A container's image may forbid packages to start or stop services. Indexing the manual is slow.
    rm -f /usr/sbin/policy-rc.d /var/lib/man-db/auto-update
    hide_other_modules
    must 'the packages install' dpkg -i ./*.deb
    version=$(dpkg-query -Wf '${Version}' nagi-dkms)
    contains 'DKMS knows the module' "$(dkms status)" "nagi/$version"
    install_with_dkms "$version"
    same 'the service is not enabled by installing' "$(systemctl is-enabled nagi)" disabled

    start_systemd
    printf '%s\n' 'cpus = 2-3' 'memory = 512M' 'owner = nobody' >>/etc/nagi.conf
    must 'the service starts' inside systemctl start nagi
    same 'it boots what /etc/nagi.conf says' "$(online) $(ihkosctl 0 get status)" '0-1 RUNNING'
    inside udevadm trigger --settle /dev/mcos0
    contains 'udev offers the instance to systemd' "$(inside udevadm info /dev/mcos0)" :systemd:
    same 'and leaves its owner alone' "$(stat -c '%U %a' /dev/mcos0)" 'nobody 600'
    check_job mcexec
    check 'the service stops' inside systemctl stop nagi
    same 'Linux has its CPUs back' "$(online)" 0-3

    echo 'cpu = 2' >>/etc/nagi.conf
    inside systemctl start nagi 2>/dev/null
    same 'a mistake in the file fails the service' "$(inside systemctl is-active nagi) $(online)" 'failed 0-3'
    sed -i '$d' /etc/nagi.conf

    must 'the service starts again' inside systemctl start nagi
    check 'the packages are purged while it runs' inside dpkg --purge "${packages[@]}"
    same 'which stops the LWK' "$(online) $(grep -c ^nagi /proc/modules)" '0-3 0'
    same 'and leaves none of their files' "$(xargs ls -d <shipped 2>/dev/null)" ''
    same 'nor a module' "$(find /var/lib/dkms "/lib/modules/$(uname -r)/" -name 'nagi*')" ''
}
finish_in_guest try_packages
