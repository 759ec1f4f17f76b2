#!/bin/bash
# Persistent RDMA on plain Linux, with both MPIs. NAGI_SEED and NAGI_ROUNDS choose the random programs.
. "${0%/*}/../lib/tap.sh"

library=$NAGI_BUILD/lib/prdma/libprdma.so programs=$NAGI_BUILD/test/prdma
preloaded=(env "LD_PRELOAD=$library" PRDMA_REPORT=1)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1 UCX_TLS=self,sm

# job RANKS COMMAND...: what the ranks print on standard error goes to the file `errors`.
job() {
    local flags=(-launcher fork)
    if [[ $mpi == openmpi ]]; then flags=(--allow-run-as-root --oversubscribe --bind-to none); fi
    timeout -k 5 250 "mpirun.$mpi" "${flags[@]}" -np "$@" </dev/null 2>errors
}

# carried NAME RANKS LEAST COMMAND...: the job succeeds, and so many ranks say that patterns carried at least
# LEAST of their sends and of their receives.
carried() {
    local status=0 found
    job "${@:4}" >output || status=$?
    found=$(awk -v least="$3" '/patterns carried/ && $6 >= least && $11 >= least { n++ } END { print n + 0 }' errors)
    if ((status == 0 && found == $2)); then pass "$mpi: $1"; else fail "$mpi: $1" "status $status" "$(cat output errors)"; fi
}

same_transcripts() { same "$mpi: $1" "$(diff <(cat plain.*) <(cat mixed.*) | head)" '' && rm mixed.*; }

same 'a program without MPI runs as before' "$("${preloaded[@]}" sh -c 'echo hello' 2>&1)" hello
same 'and loads no other library' "$(ldd "$library" | awk '/=>/ { print $1 }')" libc.so.6

for mpi in openmpi mpich; do
    cases=$programs/cases-$mpi
    check "$mpi: the cases pass on MPI alone" job 2 "$cases" plain
    relay "$mpi" job 2 "${preloaded[@]}" PRDMA_PAUSE=2 "$cases" patterns
    relay "$mpi, threads" job 2 "${preloaded[@]}" PRDMA_PAUSE=2 TEST_THREADS=1 "$cases" patterns
    carried 'with no peer in reach, all goes through MPI' 2 0 2 "${preloaded[@]}" TEST_UNREACHABLE=1 "$cases" plain \
        twins_match_in_the_order_of_their_starts

    mixed=("$programs/mixed-$mpi" "${NAGI_SEED:-1}" "${NAGI_ROUNDS:-4}" 40)
    eager=("${preloaded[@]}" PRDMA_PAUSE=0)
    check "$mpi: random programs run on MPI alone" job 3 "${mixed[@]}" plain
    carried 'they use patterns' 3 1 3 "${eager[@]}" "${mixed[@]}" mixed
    same_transcripts 'and get the same messages'
    carried 'so they do under MPI_THREAD_MULTIPLE, with all addresses gathered' 3 1 \
        3 "${eager[@]}" TEST_THREADS=1 PRDMA_ALL_RANKS=1 "${mixed[@]}" mixed
    same_transcripts 'with the same messages'
    carried 'and if one rank lacks the library' 2 1 2 "${eager[@]}" "${mixed[@]}" mixed : -np 1 "${mixed[@]}" mixed
    same_transcripts 'again with the same messages'

    for binding in mpif mpi mpi_f08; do
        carried "Fortran's $binding uses patterns" 2 1 2 "${preloaded[@]}" "$programs/$binding-$mpi"
    done
    carried 'so does a plugin of a program that a script starts' 2 1 2 "${preloaded[@]}" sh -c \
        "/usr/bin/python3 -Sc 'import ctypes, sys; sys.exit(ctypes.CDLL(\"$programs/plugin-$mpi.so\").run())'"
    carried 'and a program with a profiler' 2 1 2 "${preloaded[@]}" "LD_PRELOAD=$library:$programs/profiler-$mpi.so" \
        "$cases" patterns a_halo_is_one_pattern
    same "$mpi: the profiler sees its calls" "$(grep -c 'saw [1-9][0-9]* rounds' output)" 2

    job 1 "${preloaded[@]}" PRDMA_PAUSE=soon "$programs/mpi-$mpi" >/dev/null
    contains "$mpi: a bad setting ends the job" "$? $(grep ^prdma errors)" "1 prdma: PRDMA_PAUSE is 'soon', and must be a number"
done
done_testing
