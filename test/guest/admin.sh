# shellcheck shell=bash disable=SC2034
# For the guest tests of administration.
. "${BASH_SOURCE[0]%/*}/cases.sh"

admin_programs=$NAGI_BUILD/test/admin
image=$NAGI_BUILD/lib/nagi/nagi.img
((page_size == 4096)) || image=$NAGI_BUILD/lib/nagi/$((page_size >> 10))k/nagi.img
module=$NAGI_BUILD/lib/nagi/$(uname -r)/nagi.ko
stop_randomising

online() { echo "$(</sys/devices/system/cpu/online)"; }

# All that a request might leave behind in Linux.
linux_state() {
    local files=(/dev/mc[do]* /run/nagi/[st]* /sys/module/nagi*)
    echo "$(online) $(</sys/devices/system/cpu/present) ${files[*]}"
}
untouched=$(linux_state)
check_untouched() { same "$1" "$(linux_state)" "$untouched"; }

# With the pages that wait in the CPUs' own lists, which MemFree leaves out.
free_mib() {
    awk -v size="$page_size" '$1 == "count:" { pages += $2 } $1 == "pages" && $2 == "free" { pages += $3 }
        END { print int(pages * size / 2 ^ 20) }' /proc/zoneinfo
}

# The bytes in a list that a query printed.
add_up() { echo $(($(sed 's/@[0-9]*//g; s/,/+/g' <<<"$1") + 0)); }

# refused PATTERN COMMAND...: it must print one line that matches, and exit 1.
refused() {
    local said
    said=$(outcome "${@:2}")
    matches "refused: ${*:2}" "${said//$'\n'/|}" "+([^| ]): error: *([^|])$1*([^|])|status 1"
}

has_status() { [[ $(ihkosctl 0 get status) == "$1" ]]; }
