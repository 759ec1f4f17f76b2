#!/bin/bash
# The test runner calls nothing a success that is not one.
. "${0%/*}/../lib/tap.sh"

run=${0%/*}/../run
export NAGI_BUILD
NAGI_BUILD=$(mktemp -d)
trap 'rm -rf "$NAGI_BUILD"' EXIT
mkdir -p "$NAGI_BUILD"/{host,test/unit}

# judge FILE TEST NAME WANTED SCRIPT
judge() {
    local output
    printf '#!/bin/sh\n%s\n' "$5" >"$1"
    chmod +x "$1"
    output=$("$run" "$2" 2>&1)
    same "$3" "status $?: ${output##*$'\n'}" "$4"
}
tap() { judge "$NAGI_BUILD/host/sample.t" "$NAGI_BUILD/host/sample.t" "$@"; }
unit() { judge "$NAGI_BUILD/test/unit/sample" unit "$@"; }

tap 'a pass' 'status 0: 2 passed, 0 failed' 'echo ok 1; echo ok 2; echo 1..2'
tap 'a skip is no pass' 'status 0: 1 passed, 0 failed' 'echo 1..2; echo ok 1; echo "ok 2 # SKIP why"'
tap 'a failure' 'status 1: 1 passed, 1 failed' 'echo ok 1; echo not ok 2; echo 1..2'
tap 'no plan' 'status 1: 1 passed, 1 failed' 'echo ok 1'
tap 'fewer than planned' 'status 1: 1 passed, 1 failed' 'echo 1..2; echo ok 1'
tap 'no checks' 'status 1: 0 passed, 1 failed' 'echo 1..0'
tap 'a crash after the plan' 'status 1: 1 passed, 1 failed' 'echo ok 1; echo 1..1; kill -9 $$'
tap 'a bail-out' 'status 1: 1 passed, 2 failed' 'echo ok 1; echo "Bail out! why"; exit 1'
tap 'a hang' 'status 1: 0 passed, 1 failed' $'# timeout: 1\nsleep 1000'
tap 'a bail-out after the plan' 'status 1: 1 passed, 2 failed' 'echo ok 1; echo 1..1; echo "Bail out! why"'
tap 'a failure among many' 'status 1: 2 passed, 1 failed' \
    'echo "# chatter"; echo ok 1; echo "# why"; echo "# it took 9 ms"; echo not ok 2; echo "# how"; echo ok 3; echo 1..3'
same 'is shown with its reasons alone' "$("$run" "$NAGI_BUILD/host/sample.t" | sed -n '2,/logs:/s/^ *//p' | head -n -1)" \
    $'# why\nnot ok 2\n# how'

begin='echo "[==========] Running 2 tests from 1 test suite."; echo "[       OK ] A.One (0 ms)"'
end='echo "[==========] 2 tests from 1 test suite ran. (0 ms total)"'
bad='echo "[  FAILED  ] A.Two"'
unit 'a unit test that fails counts once' 'status 1: 1 passed, 1 failed' "$begin; $bad; $end; $bad; exit 1"
unit 'a unit test that leaves early' 'status 1: 1 passed, 1 failed' "$begin"
contains 'an unknown test is refused' "$("$run" nonesuch 2>&1)" "no test matches 'nonesuch'"

# A copy of the runner, whose guest is the host.
mkdir -p "$NAGI_BUILD"/copy/{scripts,test/guest}
cp "${run%/*}/../scripts/common.sh" "$NAGI_BUILD/copy/scripts"
cp -r "$run" "${run%/*}/lib" "$NAGI_BUILD/copy/test"
cd "$NAGI_BUILD/copy/test" || exit
printf '#!/bin/sh\necho ok 1; echo 1..1\n' >vm && chmod +x vm
echo '# shares: both' | tee guest/first.t >guest/second.t
echo '# kernels: 6.1' >guest/old.t
: >guest/plain.t
runs() { ./run --jobs 1 "$@" | awk '$1 == "ok" { sub(".*/", "", $2); print $2 }' | xargs; }
same 'a test runs on each kernel' "$(runs plain)" 'plain@6.1 plain@6.12 plain@latest'
same '--quick repeats none, and shares guests' "$(runs --quick)" 'both@6.12 old@6.1 plain@6.12'
same 'and leaves none out on another kernel' "$(runs --quick --kernel latest)" 'both@latest plain@latest'
same 'without it each test has its own' "$(runs --kernel 6.12)" 'first@6.12 plain@6.12 second@6.12'
echo '# arch: x86_64' >guest/only-x86_64.t
echo '# arch: arm64' >guest/only-arm64.t
same 'a test can name its architecture' "$(runs --quick only-x86_64 only-arm64)" "only-$NAGI_ARCH@6.12"
done_testing
