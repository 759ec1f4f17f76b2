#!/bin/bash
# usage: build-fabtests.sh [--sample]
#
# Builds the programs that fabtests.tsv names into the cache, once, or only the sample's. They come from Debian 13's
# source package of libfabric, and run on the installed library.
set -euo pipefail
umask 022
. "${0%/*}/../../scripts/common.sh"
. "$root/scripts/trixie.sh"

out=$cache/fabtests$arch_suffix
missing=()
while read -r program; do
    [[ -x $out/$program || -x $system/usr/bin/$program ]] || missing+=("$program")
done < <(awk -F '\t' -v all=$(($# == 0)) 'NR > 1 && (all || $4 ~ /sample/) { sub(/ .*/, "", $3); print $3 }' \
    "${0%/*}/fabtests.tsv" | sort -u)
((${#missing[@]})) || exit 0

mirror=$(debian_mirror)
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
mkdir -p "$out" "$tree"/{lists/partial,none}
cd "$tree"

echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
apt=(apt-get -qq -o "Dir::Etc::SourceList=$tree/sources.list" -o "Dir::Etc::SourceParts=$tree/none"
    -o "Dir::State::Lists=$tree/lists" -o "Dir::Cache=$tree" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update --error-on=any
"${apt[@]}" source --download-only libfabric >/dev/null
tar -xf libfabric_*.orig.tar.* --strip-components=1 --no-same-owner --wildcards '*/fabtests' '*/include/rdma'
cd fabtests

# They need their own release's headers, but ask only for the interface that the installed library has.
IFS=. read -r major minor _ < <("$root/scripts/for-target" pkg-config --modversion libfabric)
: >include/config.h
compile=("$root/scripts/for-target" gcc -O1 -w -D_GNU_SOURCE "-DFT_FIVERSION=FI_VERSION($major,$minor)"
    -Iinclude -I../include -Imultinode/include)
"${compile[@]}" -c common/{shared,hmem,hmem_*,ofi_atomic}.c unit/common.c benchmarks/benchmark_shared.c
ar rc common.a ./*.o

for program in "${missing[@]}"; do
    case $program in
    fi_ubertest) sources=(ubertest/*.c) ;;
    fi_multinode) sources=(multinode/src/{core,harness,pattern,timing}.c) ;;
    *) sources=(./*/"${program#fi_}.c") ;;
    esac
    "${compile[@]}" -o "$program" "${sources[@]}" common.a -lfabric -lm -lpthread
    mv "$program" "$out"
done
