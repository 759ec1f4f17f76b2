#!/bin/bash
# mcstage moves the outputs of a job on the LWK, and holds it through its proxy.
# vm: --append init_on_alloc=0
. "${0%/*}/../lib/launch.sh"
. "${0%/*}/../lib/stage.sh"

cat >writer <<'END'
#!/usr/bin/perl
use File::Copy;
for my $file (glob "$ENV{wanted}/*") {
    copy($file, '.') or die "$file: $!";
    select undef, undef, undef, 0.02;
}
exit(syscall(732) == 0 || !$ENV{LAUNCH} ? 5 : 1);
END
chmod +x writer
make_wanted 20 $((1 << 19))
fresh
mount -t tmpfs -o size=7m small local

boot_lwk
stage --capacity 1M --bandwidth 3M -- ${LAUNCH:+"$LAUNCH"} ./writer
ended 'a job that writes more than fits is held, and gives its status' 5 'the job was held for'
check 'all of it arrives' all_moved
release_lwk
umount local
done_testing
