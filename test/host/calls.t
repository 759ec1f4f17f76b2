#!/bin/bash
# The table of system calls agrees with Linux's headers and with the manual.
. "${0%/*}/../lib/tap.sh"
cd "${0%/*}/../.." || exit

table() { sed -nE 's/^[A-Z]+\((\w+).*/\1/p' base/syscalls.def "arch/$1/syscalls.def" | sort; }

# usage: numbered ARCH COMPILER. Linux's headers, and what Nagi adds to them.
numbered() {
    sed "s|arch/this|arch/$1|; /#pragma once/d" base/call_numbers.h | "$2" -E -dM -Werror -I. -xc++ - |
        sed -nE 's/^#define __NR_(\w+) .*/\1/p' | grep -vxE 'syscalls|arch_specific_syscall' | sort
}

while read -r arch compiler; do
    if ! command -v "$compiler" >/dev/null; then
        skip "$arch: the table has each call once, and no other" "there is no $compiler"
        continue
    fi
    check "$arch: the headers list system calls" test "$(numbered "$arch" "$compiler" | wc -l)" -gt 300
    check "$arch: the table has each call once, and no other" diff <(numbered "$arch" "$compiler") <(table "$arch")
done <<END
x86_64 x86_64-linux-gnu-g++
arm64 aarch64-linux-gnu-g++
END
check 'docs/compatibility.md is made from the table' scripts/describe-calls --check
done_testing
