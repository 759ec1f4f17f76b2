#!/bin/bash
# Checks each model of test/models over all interleavings, and then once without each of its steps.
# MODEL_CALLS=2 gives the mailbox's thread one more call.
. "${0%/*}/../lib/tap.sh"

models=$(realpath "${0%/*}/../models")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit

# compile MODEL STEP...
# shellcheck disable=SC2317 # check runs it.
compile() {
    local numbers=() step
    for step in "${@:2}"; do numbers+=("-D$step=$((${#numbers[@]} + 1))"); done
    spin "${numbers[@]}" ${MODEL_CALLS:+"-DCALLS=$MODEL_CALLS"} -a "$models/$1.pml" &&
        gcc -w -O1 -DSAFETY -DNOFAIR -DMEMLIM=1024 -o pan pan.c
}

# verify OMITTED_STEP: prints "holds", "fails", or the output of a search that did not finish.
verify() {
    env -i "WITHOUT=$1" ./pan -n -m20000 -w21 >log 2>&1
    if grep -Eq '^pan:1: (assertion violated|invalid end state)' log; then
        echo fails
    elif grep -q 'errors: 0$' log && ! grep -Eq 'too small|not completed' log; then
        echo holds
    else
        cat log
    fi
}

for model in mailbox reflection signals window fork mirror; do
    rm -f pan
    mapfile -t steps < <(grep -oP '\bSTEP(_OR)?\(\K\w+' "$models/$model.pml" | sort -u)
    check "$model compiles" compile "$model" "${steps[@]}"
    same "$model holds" "$(verify 0)" holds
    awk '/states, stored/ { print "# " $1 " states" }' log
    for index in "${!steps[@]}"; do
        same "$model fails without ${steps[index]}" "$(verify $((index + 1)))" fails
    done
done
done_testing
