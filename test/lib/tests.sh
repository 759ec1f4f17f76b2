# shellcheck shell=bash disable=SC2034
# What the runner's parts know of a test's file.

lib=$(realpath "${BASH_SOURCE[0]%/*}")

# header NAME FILE: the value of its line `# NAME: VALUE`.
header() { if [[ $2 == *.t ]]; then sed -n "/^# $1: */{s///p;q}" "$2"; fi; }

limit_of() {
    local seconds
    seconds=$(header timeout "$1")
    echo "${seconds:-300}"
}
