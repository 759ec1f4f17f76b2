#!/bin/bash
# The LWK on a card. Each file of card/ finds instance 0 running there, and leaves it so.
# CARD_PARTS names some of them. test/site/card-*.t has the longer cases.
# vm: --card 2,512
# arch: x86_64
# kernels: 6.12
# timeout: 600
. "${0%/*}/admin.sh"

mcreboot.sh --device 1 >&2 || bail_out 'the card did not boot'
for part in ${CARD_PARTS:-$(cd "${0%/*}/card" && echo *.sh)}; do
    # shellcheck source=/dev/null
    . "${0%/*}/card/${part%.sh}.sh"
done
release_lwk
check_untouched 'Linux is as it was'
done_testing
