# shellcheck shell=bash disable=SC2034
# For tests that run a debugger or a tracer on both kernels, and compare what it says.
# shellcheck source=cases.sh
. "${BASH_SOURCE[0]%/*}/cases.sh"
# shellcheck source=x86_64/debugged.sh
. "${BASH_SOURCE[0]%/*}/$(uname -m | sed s/aarch64/arm64/)/debugged.sh"

debugged=$programs/debugged

# Under emulation, gdb would take many seconds to read libc's debugging information.
gdb=(gdb -nx -batch -iex 'set auto-load python-scripts off' -iex 'set debug-file-directory /none')

without_numbers() { sed -E 's/0x[0-9a-f]+/ADDRESS/g; s/(LWP|process|Process|pid) [0-9]+/\1 N/g'; }

# agree NAME PATTERN FUNCTION: the function gets the launcher as its arguments. Linux's answer must match the pattern.
agree() {
    local on_linux on_lwk
    on_linux=$("$3" taskset -c 0-1 2>&1)
    on_lwk=$("$3" mcexec 2>&1)
    # shellcheck disable=SC2053
    if [[ $on_linux != $2 ]]; then
        fail "$1" "Linux gave: $on_linux" "wanted: $2"
    else
        same "$1" "$(diff <(echo "$on_linux") <(echo "$on_lwk"))" ''
    fi
}

# gdb_script COMMAND...: prints the name of a file that has them.
gdb_script() {
    local script
    script=$(mktemp) && printf '%s\n' 'set print thread-events off' "$@" >"$script" && echo "$script"
}
