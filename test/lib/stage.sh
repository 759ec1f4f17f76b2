# shellcheck shell=bash
# For the tests of mcstage. They run in a scratch directory, with `local` and `global` in it.
. "${BASH_SOURCE[0]%/*}/tap.sh"

scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
export scratch wanted=$scratch/wanted

fresh() { rm -rf local global && mkdir local global; }

listing() { (cd "$1" && find . -mindepth 1 -printf '%P\n' | LC_ALL=C sort | paste -sd ' '); }

# Whether this machine can give a job the view. It is found out without mcstage, so that a broken view fails.
has_view() {
    [[ -r /dev/fuse && -w /dev/fuse ]] && (: <>/dev/fuse) 2>/dev/null || return
    if ((EUID == 0)); then
        unshare -m true 2>/dev/null
    else
        [[ -u $(command -v fusermount3) ]] && unshare -rm mount --bind . . 2>/dev/null
    fi
}

# need_view WHAT: ends the test here if there is none.
need_view() { has_view || { skip "$1" 'FUSE or mount namespaces cannot be used here' && done_testing; }; }

# stage OPTION... -- COMMAND...: sets status and messages.
stage() {
    messages=$(timeout -k 5 120 mcstage run --local local --global global "$@" 2>&1)
    status=$?
}

resume() {
    messages=$(timeout -k 5 120 mcstage resume --local local 2>&1)
    status=$?
}

# make_wanted COUNT SIZE: random files, for a job to write and for the result to be compared with.
make_wanted() {
    rm -rf "$wanted" && mkdir "$wanted"
    head -c $(($1 * $2)) /dev/urandom | split -b "$2" -d -a 3 - "$wanted/out"
}

# ended NAME STATUS [PART OF THE MESSAGES]
ended() {
    if [[ $status == "$2" && $messages == *"${3-}"* ]]; then
        pass "$1"
    else
        fail "$1" "got:    $status $messages" "wanted: $2 ${3-}"
    fi
}

# Everything has arrived, and nothing of mcstage's is left on either side.
all_moved() { diff -r --no-dereference "$wanted" global && [[ ! $(ls -A local) ]]; }

# Whatever has its final name is whole.
only_whole() {
    local file
    for file in global/*; do [[ ! -e $file ]] || cmp "$file" "$wanted/${file##*/}" || return; done
}

# await COMMAND...: until it succeeds, or for a minute. Jobs can use it too.
await() {
    local deadline=$((SECONDS + 60))
    until "$@"; do ((SECONDS < deadline)) && sleep 0.02 || return; done
}
export -f await
