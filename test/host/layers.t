#!/bin/bash
# scripts/check-layers passes a small project that keeps to its table, and catches each kind of fault in it.
. "${0%/*}/../lib/tap.sh"
scripts=$(realpath "${0%/*}/../../scripts")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
export NAGI_BUILD=$work/build

# put FILE LINE...
put() { mkdir -p "$(dirname "$1")" && printf '%s\n' "${@:2}" >>"$1"; }

put LAYERS '[shared]' 'base/ arch/this/*' \
    '[LWK]' 'kernel/hal/' 'pc/ | test/machine/  implements kernel/hal/  calls nagi::entry::*' \
    'kernel/mm/' 'kernel/entry/  # a comment' \
    '[module]' 'driver/*' 'driver/job/' \
    '[user space]' 'lib/' 'arch/this/lib/' '[tools] on [user space]' 'tools/a/ | tools/b/' \
    '[tests]' 'test/'
put base/list.h ''
put arch/one/relax.h ''
put arch/two/relax.h ''
put arch/two/lib/clock.h '#include "arch/two/relax.h"' '#include "arch/this/relax.h"'
put kernel/hal/cpu.h '#include "machine/types.h"' 'void halt();' 'namespace nagi::entry { void trap(); }'
put pc/machine/types.h '#include "base/list.h"'
put pc/cpu.cpp '#include "kernel/hal/cpu.h"' 'void halt() { nagi::entry::trap(); }'
put test/machine/machine/types.h ''
put kernel/mm/map.h '#include "kernel/hal/cpu.h"' 'void map();'
put kernel/mm/map.cpp '#include "map.h"' 'void map() { halt(); }'
put kernel/entry/boot.h ''
put kernel/entry/boot.cpp '#include "kernel/mm/map.h"' 'void nagi::entry::trap() { map(); }' 'int booted;'
put driver/cpus.c 'void take(void) {}'
put driver/job/job.c 'void take(void);' 'void start(void) { take(); }'
put lib/lib.c 'int puts(const char *);' 'void say(void) { puts(""); }'
put tools/a/include/a.h ''
put tools/a/a.c 'void say(void);' 'void help(void) { say(); }'
put tools/b/b.c 'int puts(const char *text) { return !text; }'
put test/fake.c '#include "pc/machine/types.h"' 'int puts(const char *text) { return !text; }'
put CMakeLists.txt 'cmake_minimum_required(VERSION 3.25)' 'project(small C CXX)' 'include_directories(. pc)' \
    'set(CMAKE_POSITION_INDEPENDENT_CODE ON)' \
    'add_library(lwk MODULE pc/cpu.cpp kernel/mm/map.cpp kernel/entry/boot.cpp)' \
    'target_compile_options(lwk PRIVATE -flto)' \
    'add_library(lib STATIC lib/lib.c)' 'link_libraries(lib)' \
    'add_library(a MODULE tools/a/a.c)' 'add_library(fake MODULE test/fake.c)' \
    'add_library(b OBJECT tools/b/b.c)'
put .gitignore build
mkdir -p scripts build/module/6.12/driver/job
cp "$scripts/check-layers" scripts
git init -q && git add . && cmake -G Ninja -B build >/dev/null || exit

build() {
    local name
    ninja -C build >build/log || cat build/log
    for name in driver/cpus driver/job/job; do cc -c $name.c -o build/module/6.12/$name.o; done
}
undo() { git checkout -q . && git clean -fdq; }

# caught NAME MESSAGE: the check fails with that message. The project is then put back as it was.
caught() {
    local output
    if output=$(scripts/check-layers 2>&1); then fail "$1" "$output"; else contains "$1" "$output" "$2"; fi
    undo
}

build
same 'a project that keeps to its table passes' "$(scripts/check-layers 2>&1 && echo passed)" \
    $'check-layers: 0 faults, in the includes of 18 files and the symbols of the 7 that have an up-to-date object\npassed'

while IFS=';' read -r name file header reason; do
    put "$file" "#include $header"
    caught "$name" "$reason"
done <<'END'
an include that points up;kernel/mm/map.h;"kernel/entry/boot.h";map.h:3: includes kernel/entry/boot.h, but kernel/entry/ is above
one by a relative path;kernel/mm/map.h;"../entry/boot.h";kernel/entry/ is above kernel/mm/
one through the include path;kernel/mm/map.h;"entry/boot.h";kernel/entry/ is above kernel/mm/
one in angle brackets;lib/lib.c;<a.h>;[user space] may not use [tools]
one of a sibling;tools/b/b.c;"tools/a/include/a.h";tools/b/ and tools/a/ are siblings
one of another section;lib/lib.c;"kernel/mm/map.h";[user space] may not use [LWK]
one from the shared code;base/list.h;"kernel/mm/map.h";[shared] may not use [LWK]
one of an architecture's layer above;lib/lib.c;"arch/this/lib/clock.h";arch/this/lib/ is above lib/
one that names an architecture;lib/lib.c;"arch/one/relax.h";outside arch/one/ its name is arch/this/
one of the other architecture;arch/two/relax.h;"arch/one/relax.h";outside arch/one/ its name is arch/this/
one of a test;lib/lib.c;"test/fake.c";[user space] may not use [tests]
one that goes round the interface;kernel/mm/map.h;"pc/machine/types.h";only kernel/hal/ may include pc/
one from a machine upwards;pc/cpu.cpp;"kernel/mm/map.h";kernel/mm/ is above pc/
one of the other machine;test/machine/machine/types.h;"pc/machine/types.h";test/machine/ and pc/ are siblings
END

while IFS='@' read -r name file code reason; do
    put "$file" "$code"
    build
    caught "$name" "$reason"
done <<'END'
a variable above, in the LWK@kernel/mm/map.cpp@extern int booted; int f() { return booted; }@map.cpp: uses booted of kernel/entry/boot.cpp
a machine's call of what is no entry point@pc/cpu.cpp@void map(); void f() { map(); }@uses map() of kernel/mm/map.cpp
an entry point's call by another layer@kernel/mm/map.cpp@void f() { nagi::entry::trap(); }@uses nagi::entry::trap()
a call upwards in the module@driver/cpus.c@void start(void); void f(void) { start(); }@driver/job/ is above driver/*
a call from a library to its program@lib/lib.c@void help(void); void f(void) { help(); }@uses help of tools/a/a.c
END

put driver/new/file.c ''
check 'only the paths that are named are checked' scripts/check-layers kernel
caught 'a source in no layer' 'driver/new/file.c: is in no layer'

while IFS=';' read -r edit reason; do
    sed -i "$edit" LAYERS
    caught "a bad table: $reason" "$reason"
done <<'END'
1d;LAYERS:1: 'base/ arch/this/*' comes before the first [section]
s,.module.,[module,;LAYERS:8: '[module' is not a heading
s,module,LWK,;[LWK] is there twice
s,on .user space.,on [module] [users],;no section [users] comes before [tools]
s,^lib/,lib,;lib names no source file: a folder's name ends in /
s,^lib/,gone/,;gone/ names no source file
s,^lib/,base/,;base/ is already on line 2
s,^lib/,lib/ |,;a folder is missing
s,implements kernel/hal/,implements kernel/mm/,;one name from an earlier line
s,nagi.*,,;with a name after them
d;it has no layer
END
done_testing
