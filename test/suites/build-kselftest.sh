#!/bin/bash
# Builds whole kselftest directories from Debian's linux-source-6.12 into the cache, once.
# Uses the installed package if there is one, and downloads it otherwise.
set -euo pipefail
umask 022 # The tests run as nobody.

. "${0%/*}/../../scripts/common.sh"

package=linux-source-6.12
directories=(
    cachestat clone3 core exec fchmodat2 filelock filesystems filesystems/epoll filesystems/eventfd
    futex/functional ipc kcmp membarrier memfd mincore mm nolibc pidfd prctl proc rseq seccomp
    sigaltstack size splice timers vDSO x86
)

out=$cache/kselftest
mkdir -p "$out"
stamp=$(sha256sum <"$0")
[ "$(cat "$out/.built" 2>/dev/null)" != "$stamp" ] || exit 0

tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
chmod 755 "$tree"
cd "$tree"

source_archive() {
    if [ -f "/usr/src/$package.tar.xz" ]; then
        cat "/usr/src/$package.tar.xz"
    else
        apt-get -qq download "$package" >&2
        dpkg-deb --fsys-tarfile "$package"_*.deb | tar -xO "./usr/src/$package.tar.xz"
    fi
}

build() {
    local directory=$1 goals=(all)
    case $directory in
    memfd) goals=(TEST_GEN_FILES= all) ;; # Its FUSE helpers need root to run.
    nolibc) goals=(nolibc-test) ;;
    x86) goals=(CAN_BUILD_I386=0 all_64) ;;
    esac
    cd "$tree/tools/testing/selftests/$directory"
    make -j"$(nproc)" "${goals[@]}" >"$tree/log" 2>&1 || { tail -30 "$tree/log" >&2; exit 1; }
    mkdir -p "$out/$directory"
    # Some tests want the Makefile beside them, as a file that cannot be executed.
    find . -mindepth 1 -maxdepth 1 \
        \( -type f -executable -o -type l -o -empty -o -name '*.denatured' -o -name Makefile \) \
        -exec cp -a --no-preserve=ownership -t "$out/$directory" {} +
}

source_archive | xz -dT0 | tar -x --strip-components=1 --no-same-owner \
    "$package"/{Makefile,arch/x86,include,lib/test_hmm_uapi.h,mm/gup_test.h,scripts,tools,usr}
make -s -j"$(nproc)" ARCH=x86 headers
for directory in "${directories[@]}"; do
    echo "building $directory"
    build "$directory"
done
echo "$stamp" >"$out/.built"
