# shellcheck shell=bash disable=SC2154
# What the builder of Linux's self-tests and the runner of the lists both know.

export KSELFTEST=$cache/kselftest$arch_suffix

# rows LIST: its lines, but for those that need another architecture.
rows() {
    tr -d '\r' <"$1" | grep -Ev '^(#|[[:space:]]*$|name[[:space:]])' |
        awk -F '\t' -v arch="$arch" '$4 !~ /x86_64|arm64/ || index($4, arch)'
}
