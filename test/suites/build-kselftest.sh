#!/bin/bash
# usage: build-kselftest.sh [--sample]
#
# Builds whole kselftest directories from Debian's linux-source-6.12 into the cache, once, or only the sample's programs.
# Uses the installed package if there is one, and downloads it otherwise.
set -euo pipefail
umask 022 # The tests run as nobody.

. "${0%/*}/../../scripts/common.sh"
. "${0%/*}/lists.sh"

package=linux-source-6.12
directories=(
    cachestat clone3 core exec fchmodat2 filelock filesystems filesystems/epoll filesystems/eventfd
    futex/functional ipc kcmp membarrier memfd mincore mm nolibc pidfd prctl proc rseq seccomp
    sigaltstack size splice timers vDSO
)
if [[ $arch == x86_64 ]]; then directories+=(x86); fi
target=(ARCH="${arch%_64}")
if $cross; then target+=(CROSS_COMPILE="$triplet-" CC="$triplet-gcc --sysroot=$system"); fi

out=$KSELFTEST
mkdir -p "$out"
sample=()
if [[ ${1:-} == --sample ]]; then
    mapfile -t sample < <(awk -F '\t' '$4 ~ /sample/ { sub(/ .*/, "", $3); print $3 }' <(rows "${0%/*}/kselftest.tsv"))
    (cd "$out" && ! ls "${sample[@]}" &>/dev/null) || exit 0
    mapfile -t directories < <(dirname "${sample[@]}" | sort -u)
fi
stamp=$(sha256sum <"$0")
((${#sample[@]})) || [ "$(cat "$out/.built" 2>/dev/null)" != "$stamp" ] || exit 0

tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
chmod 755 "$tree"
cd "$tree"

build() {
    local directory=$1 goals=(all)
    case $directory in
    memfd) goals=(TEST_GEN_FILES= all) ;; # Its FUSE helpers need root to run.
    nolibc) goals=(nolibc-test) ;;
    x86) goals=(CAN_BUILD_I386=0 all_64) ;;
    esac
    cd "$tree/tools/testing/selftests/$directory"
    if ((${#sample[@]})); then
        mapfile -t goals < <(printf '%s\n' "${sample[@]}" | sed -n "s|^$directory/|OUTPUT=$PWD\n$PWD/|p")
    fi
    make -j"$(nproc)" "${target[@]}" "${goals[@]}" >"$tree/log" 2>&1 || { tail -30 "$tree/log" >&2; exit 1; }
    mkdir -p "$out/$directory"
    # Some tests want the Makefile beside them, as a file that cannot be executed.
    find . -mindepth 1 -maxdepth 1 \
        \( -type f -executable -o -type l -o -empty -o -name '*.denatured' -o -name Makefile \) \
        -exec cp -a --no-preserve=ownership -t "$out/$directory" {} +
}

linux_sources | xz -dT0 | tar -x --strip-components=1 --no-same-owner \
    "$package"/{Makefile,"arch/${arch%_64}",include,lib/test_hmm_uapi.h,mm/gup_test.h,scripts,tools,usr}
make -s -j"$(nproc)" "${target[@]}" headers
for directory in "${directories[@]}"; do
    say "building $directory"
    build "$directory"
done
((${#sample[@]})) || echo "$stamp" >"$out/.built"
