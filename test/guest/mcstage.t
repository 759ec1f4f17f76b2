#!/bin/bash
# Jobs on the LWK use mcstage's view, and so does a user without privilege.
# shellcheck disable=SC2016
# shares: jobs
. "${0%/*}/../lib/launch.sh"
. "${0%/*}/../lib/stage.sh"

cat >writer <<'END'
#!/usr/bin/perl
use Config;
use File::Copy;
copy($_, '.') or die "$_: $!" for glob "$ENV{wanted}/*";

# A shared mapping of a staged file, and of one that has arrived.
my ($mmap, $read, $munmap) = $Config{archname} =~ /^aarch64/ ? (222, 63, 215) : (9, 0, 11);
open my $source, '<', "$ENV{wanted}/out000" or die $!;
for (['+>', 'mapped'], ['+<', 'out001']) {
    open my $file, $_->[0], $_->[1] or die $!;
    truncate $file, 1 << 19;
    my $memory = syscall $mmap, 0, 1 << 19, 3, 1, fileno $file, 0;
    sysseek $source, 0, 0;
    syscall($read, fileno $source, $memory, 1 << 19) == 1 << 19 or die $!;
    syscall $munmap, $memory, 1 << 19;
}
exit(syscall(732) == 0 || !$ENV{LAUNCH} ? 5 : 1);
END
chmod +x writer
modprobe fuse
make_wanted 20 $((1 << 19))
fresh
mount -t tmpfs -o size=7m small local

stop_randomising
boot_lwk
stage --capacity 1M --bandwidth 3M -- ${LAUNCH:+"$LAUNCH"} ./writer
ended 'a job that writes more than fits is held, and gives its status' 5 'the job was held for'
for name in mapped out001; do cp "$wanted/out000" "$wanted/$name"; done
check 'all of it arrives, with what it wrote through mappings' all_moved
umount local

fresh
stage -- sh -c 'cp /bin/echo . && $LAUNCH ./echo ran >out'
same 'a program runs from the view' "$status $(<global/out)" '0 ran'

# Debian's udev gives the device this mode, and the package's script the helper its own.
chown root: /bin/fusermount3 && chmod 4755 /bin/fusermount3
fresh && chmod 666 /dev/fuse && chown -R nobody: . && chgrp users global && chmod 2770 global
as_user() { setpriv --reuid nobody --regid nogroup --groups users "$@"; }
messages=$(as_user mcstage run --local local --global global --bandwidth 1M -- ${LAUNCH:+"$LAUNCH"} sh -c \
    'mkdir d; echo 1 >d/a; chmod 555 d; echo 2 >secret; chmod 0 secret; ! echo 3 >d/b && ! cat secret' 2>&1) status=$?
ended 'a user without privilege has the view, and no more rights in it' 0 'moved 2 files'
same "files get the directory's group, and arrive whatever their modes" \
    "$(cd global && stat -c '%n %a %U %G' d/a secret | paste -sd ' ')" 'd/a 644 nobody users secret 0 nobody users'
same 'no mount is left' "$(grep -c mcstage /proc/mounts)" 0
release_lwk
done_testing
