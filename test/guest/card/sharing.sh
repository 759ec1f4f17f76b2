# shellcheck shell=bash disable=SC2154
# Memory that a card shares with the host.

relay 'card: shared memory' mcexec "$programs/across"
