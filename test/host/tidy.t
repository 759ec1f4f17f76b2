#!/bin/bash
# scripts/tidy finds faults in sources that share a precompiled header, and remembers a pass only while it holds.
. "${0%/*}/../lib/tap.sh"
root=$(realpath "${0%/*}/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
export NAGI_BUILD=$work/build XDG_CACHE_HOME=$work/cache

mkdir scripts build tools
cp "$root/scripts/tidy" scripts
cp "$root/.clang-tidy" .
echo '#include <utility>' >tools/shared.h
printf '#include <cstdio>\n#include "shared.h"\n' | tee tools/a.cpp >tools/b.cpp
echo 'int puts;' >tools/c.cpp
for file in "$work"/tools/*.cpp; do
    printf '{"file": "%s", "command": "c++ -std=c++20 -c %s"}\n' "$file" "$file"
done | paste -sd , | sed 's/.*/[&]/' >build/compile_commands.json

tidy() { scripts/tidy tools/*.cpp 2>&1; echo "status $?"; }

same 'sound sources pass, though one has a name of a library of the others' "$(tidy)" \
    $'tidy: 3 sources to check, and 0 unchanged\nstatus 0'
same 'they are not checked again' "$(tidy)" $'tidy: 0 sources to check, and 3 unchanged\nstatus 0'

echo 'int* in_header = 0;' >>tools/shared.h
contains 'a change to a header checks those that include it' "$(tidy)" '2 sources to check, and 1 unchanged'
contains 'a failure is not remembered as a pass' "$(tidy)" '2 sources failed'

printf '%s\n' '#include <cstdio>' 'using std::swap;' 'int share(int all) { int none = 0; return all / none; }' >>tools/a.cpp
echo '# A change.' >>.clang-tidy
findings=$(tidy)
contains 'a change to the settings checks all' "$findings" '3 sources to check'
for found in modernize-use-nullptr readability-duplicate-include misc-unused-using-decls clang-analyzer-core.DivideZero; do
    contains "$found is found" "$findings" "[$found,"
done
contains 'and the run fails' "$findings" 'status 1'

echo '#include "missing.h"' >tools/c.cpp
contains 'a missing header is named' "$(tidy)" "'missing.h' file not found"
done_testing
