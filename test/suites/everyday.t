#!/bin/bash
# Programs that nobody prepared for the LWK do real work on it, and get the right answers.
# timeout: 3600
. "${0%/*}/../lib/launch.sh"

sources=$(realpath "${0%/*}/everyday")
cd "$(mktemp -d)" || exit
run() { timeout -k 5 900 ${LAUNCH:+"$LAUNCH"} "$@" 2>&1; }

boot_lwk
# QEMU 7.2 may go on running code that another CPU has patched, under plain Linux too. So the JIT gets one CPU.
from_java='sum 79999800000, null caught 20000, overflow caught, child said hello'
check 'a JVM compiles a program' run taskset -c 2 javac -d . "$sources/Work.java"
same 'runs its threads, collects garbage and catches faults' "$(run taskset -c 2 java -Xmx128m Work)" "$from_java"
same 'and interprets it on both cores' "$(run java -Xint -Xmx128m Work)" "$from_java"
same 'node runs workers, WebAssembly, files and a child' "$(run node "$sources/work.js")" \
    'sum 200000, trap caught, unzipped 1000000, child said hello'
same 'perl forks, takes signals and runs threads' "$(run perl "$sources/work.pl")" \
    'child 3, alarm rang, threads 30, keys 50000'

same 'git commits, packs, clones and checks' "$(run sh -ec "
    git init -q first && cp -r '$sources' first && git -C first add .
    git -C first -c user.name=Nagi -c user.email=nagi@localhost commit -qm first && git -C first gc -q
    git clone -q file://\$PWD/first second && git -C second fsck && diff -r '$sources' second/everyday && echo same")" same

same 'sqlite3 keeps a mapped database with a write-ahead log' "$(run sqlite3 data.db "
    pragma journal_mode = wal; pragma mmap_size = 100000000;
    create table squares as select value n, value * value square from generate_series(1, 50000);
    create index by_square on squares(square); delete from squares where n % 2; vacuum;
    select count(*), sum(n) from squares; pragma integrity_check" | xargs)" 'wal 100000000 25000|625025000 ok'

check 'gcc builds a program with AddressSanitizer' run gcc -O1 -g -fsanitize=address -pthread "$sources/heap.c" -o heap
same 'which runs clean' "$(run ./heap)" 'sum 2000'
contains 'and reports an overflow' "$(run ./heap overflow)" 'heap-buffer-overflow'
release_lwk
done_testing
