# shellcheck shell=bash disable=SC2154
# A card that panics or vanishes ends its jobs, and boots again. site/card-failures.t has the slower faults.
. "${BASH_SOURCE[0]%/*}/../card-faults.sh"

check_card_fails panic 'the LWK panicked' PANIC ihkosctl 0 inject panic 1
matches 'panic: the log has registers and names' "$(ihkosctl 0 kmsg)" '*CPU 1: *rip ffffffff8*backtrace:*Core::*+0x*'
boot_card -m 32M

check_card_fails vanish 'the card vanished' HUNGUP befall vanish
refused 'its card has vanished' ihkosctl 0 kmsg
boot_card
check 'a card that has vanished runs jobs again' mcexec true
