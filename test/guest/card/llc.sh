# shellcheck shell=bash disable=SC2154
# LLC between two ranks of the card. site/card-verbs.t has all its cases.

same 'LLC moves messages and atomics on a card, and is refused nothing' \
    "$(mcexec "$programs/llc" a_large_message_arrives_with_no_call_on_either_side \
        each_atomic_does_what_its_name_says 2>&1 | grep -v '^ok\|^#.* took ')" 1..2
