# shellcheck shell=bash disable=SC2154
# A card's clocks and its vDSO.

matches "card: Linux's log gives the bound on the clocks" "$(dmesg)" "*clocks lead Linux's by 0 to +([0-9]) ns*"
relay 'card: clocks' mcexec "$programs/clocks"
