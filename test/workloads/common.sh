# shellcheck shell=bash
# Sourced by every workload: reads the settings, enters a scratch directory and prints the verdict.
set -euo pipefail

name=${0##*/}
SRC=$(realpath "$(dirname "${BASH_SOURCE[0]}")/src")
OUT=$(realpath -m "${OUT:-${NAGI_BUILD:-$SRC/../../../build}/test/workloads}")
MPI=${MPI:-openmpi}
TIMEOUT=${TIMEOUT:-300}
LENGTH=${LENGTH:-1}
INPUT=/dev/null
read -ra launcher <<<"${LAUNCH:-}"
read -ra mpiflags <<<"${MPIFLAGS:-}"
if [[ ${launcher[0]:-} == */* ]]; then launcher[0]=$(realpath -ms "${launcher[0]}"); fi

export SRC LC_ALL=C OMP_NUM_THREADS=2 OPENBLAS_NUM_THREADS=2
# Ranks talk through shared memory, unless the caller has chosen otherwise.
export OMPI_MCA_pml=${OMPI_MCA_pml:-ob1} OMPI_MCA_btl=${OMPI_MCA_btl:-self,vader}
export OMPI_MCA_oob_tcp_if_include=${OMPI_MCA_oob_tcp_if_include:-lo} UCX_TLS=${UCX_TLS:-self,sm}

# Only `pass` clears the reason, so a script that stops early cannot look like a success.
reason='stopped before its checks were done'
pass() { reason= && exit; }
fail() { reason=$* && exit; }

finish() {
    if [[ $reason ]]; then tail -qn 15 "$scratch"/{stdout,stderr} 2>/dev/null | awk '{ print "# " $0 }' || true; fi
    rm -rf "$scratch"
    if [[ $reason ]]; then echo "not ok $name: $reason" && exit 1; fi
    echo "ok $name" && exit 0
}
scratch=$(mktemp -d)
trap finish EXIT
cd "$scratch"

# capture LABEL COMMAND...: it must succeed in time. Reads $INPUT; leaves the files stdout and stderr.
capture() {
    local status=0
    timeout -k 10 "$TIMEOUT" "${@:2}" <"$INPUT" >stdout 2>stderr || status=$?
    ((status != 124)) || fail "$1 did not finish in $TIMEOUT s"
    ((status == 0)) || fail "$1 exited with status $status"
}

need() { command -v "$1" >/dev/null || fail "$1 is missing: run make workloads"; }

# run PROGRAM ARGS...
run() {
    need "$1"
    capture "${1##*/}" "${launcher[@]}" "$@"
}

# run_mpi LIBRARY RANKS PROGRAM ARGS...
run_mpi() {
    local ranks=$2 flags each=()
    case $1 in
    openmpi) flags=(--allow-run-as-root -H "${HOSTS:-localhost:$ranks}" --bind-to none) ;;
    mpich) flags=(-launcher fork -hosts localhost) ;;
    *) fail "MPI must be openmpi or mpich, not $1" ;;
    esac
    need "$3"
    if ((${#launcher[@]})); then each=("${launcher[@]}" -n "$ranks"); fi
    capture "${3##*/}" "mpirun.$1" "${flags[@]}" "${mpiflags[@]}" -np "$ranks" "${each[@]}" "${@:3}"
}

# value KEY [FILE]: what follows "KEY=" on the last such line of FILE (default: the last stdout).
value() { sed -n "s/^$1= *//p" "${2:-stdout}" | tail -n 1; }

# same WHAT GOT WANTED
same() { [[ $2 == "$3" ]] || fail "$1 is '$2', expected '$3'"; }

# near WHAT GOT WANTED TOLERANCE: an empty value, NaN and infinity all fail.
near() {
    [[ $2 =~ ^[-+]?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?$ ]] || fail "$1 is '$2', not a number"
    awk -v got="$2" -v wanted="$3" -v limit="$4" 'BEGIN { exit (got - wanted) ^ 2 > limit ^ 2 }' ||
        fail "$1 is $2, expected $3 within $4"
}
