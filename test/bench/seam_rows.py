"""The rows for work that may cross between the kernels. They count on all CPUs, and show the polls apart."""

import collections
import dataclasses
from collections.abc import Iterator
from typing import Any

from cases import Case, Operation, Result, by_sample, join_counts, mpirun
from machines import PROGRAMS, Failure, Machine, Shape, quote
from rows import Row, median
from symbols import polling_instructions

Record = dict[str, Any]
LWK_COUNTERS = ("trips", "doorbells", "faults")


def add_sample(machine: Machine, result: Result, stretch: Record, operations: int, with_program: bool) -> None:
    """User code on Linux's own CPUs is the proxy's. On the others it is the program's, and the same on all systems."""
    polls = polling_instructions(stretch["profile"], machine)
    kernel = sum(runs for _, runs in stretch["profile"]) - polls
    program = sum(stretch["user"][cpu] for cpu in machine.cpus)
    beside = sum(stretch["user"]) - program
    parts = {"instructions": kernel + beside + program * with_program, "polls": polls, "in_kernels": kernel,
             "user_beside": beside, "user_on_cores": program}
    result.add(**{name: total / operations for name, total in parts.items()})
    result.profiled_operations += operations


def add_windows(machine: Machine, result: Result, windows: list[Record], operations: int, with_program: bool) -> None:
    stretches = join_counts(machine, windows, result)
    samples = by_sample(windows)
    if machine.counts and len(stretches) != len(samples):
        raise Failure(f"the windows of {len(samples)} samples made {len(stretches)} stretches")
    for stretch in stretches:
        add_sample(machine, result, stretch, operations, with_program)
    for sample in samples:
        if not machine.counts:
            result.add(ns=max(window["ns"] for window in sample) / operations)
        if sample[0]["lwk"]:
            result.add(**{key: sum(window["lwk"][key] for window in sample) / operations for key in LWK_COUNTERS})


@dataclasses.dataclass(frozen=True)
class OnAllCpus(Operation):
    """All its workers share each operation."""

    shape = Shape(paced=True)
    with_program: bool = False
    whole: bool = False  # The figure is for all `count` operations.

    def run(self, machine: Machine, options: object, result: Result) -> None:
        windows = machine.records(quote(*self.command(machine)))
        add_windows(machine, result, windows, 1 if self.whole else self.count, self.with_program)


def lwk_totals(machine: Machine) -> collections.Counter[str]:
    [survey] = machine.records("mcstat --json")
    cores = survey["instances"][0]["cores"]
    return collections.Counter({key: sum(core[key] for core in cores) for key in LWK_COUNTERS})


@dataclasses.dataclass(frozen=True)
class FromLinux(OnAllCpus):
    """Starts a program as a shell does. BLAS gets one thread, since its others would spin for a fixed time."""

    def command(self, machine: Machine) -> list[object]:
        spawn, *program = self.operation.split()
        if machine.on_lwk:
            words = [*self.measure(), spawn, *machine.run("command -v mcexec"), *program]
        else:
            words = super().command(machine)
        return ["env", "OPENBLAS_NUM_THREADS=1", *words]

    def run(self, machine: Machine, options: object, result: Result) -> None:
        before = lwk_totals(machine) if machine.on_lwk else None
        super().run(machine, options, result)
        if before is not None:
            starts = (self.samples + 1) * self.count
            result.add(**{key: (total - before[key]) / starts for key, total in lwk_totals(machine).items()})


class MpiInit(Case):
    """Of two ranks, with all that mpirun does meanwhile. The first run brings the files into memory."""

    shape = Shape(paced=True)
    has_profile = True

    def run(self, machine: Machine, options: object, result: Result) -> None:
        ranks = quote(*mpirun(2), *machine.launcher, "-n", 2, PROGRAMS / "init-mpi", 2)
        for kept in (Result(), result):
            windows = machine.records(f"""
                meeting=$(mktemp -p /dev/shm)
                trap 'rm $meeting' EXIT
                truncate -s 4096 $meeting
                {ranks} $meeting""")
            add_windows(machine, kept, windows, 1, with_program=True)


def seam_rows(can_count: bool) -> Iterator[Row]:
    metric = "instructions" if can_count else "ns"

    def cost_row(case: Case, title: str, limit: float, trips: int | None = None, **more: bool) -> Row:
        return Row(case.name, title, (case,), lambda result: median(result, metric), metric, limit, counted=True,
                   on_all_cpus=True, most_trips=trips, **more)

    for name, title in (("sigprocmask", "sigprocmask"), ("swapcontext", "swapcontext, there and back"),
                        ("sigsetjmp", "sigsetjmp and siglongjmp"), ("ids", "The six calls for user and group ids"),
                        ("getrandom", "getrandom of 16 bytes"), ("thread-clock", "The thread's CPU clock"),
                        ("process-clock", "The process's CPU clock"), ("getrusage", "getrusage"), ("times", "times"),
                        ("raise", "raise, through to sigreturn"), ("segv", "A fault with a handler, the same")):
        yield cost_row(OnAllCpus(f"seam/{name}", name, 100, samples=5), title, 1 / 2, trips=0)
    yield cost_row(OnAllCpus("seam/pthread-kill", "pthread-kill", 50, threads=2, samples=5),
                   "A signal to another thread, the same", 1 / 2, trips=0)
    yield cost_row(OnAllCpus("seam/thread", "thread", 20, samples=5), "pthread_create and join", 1.5, trips=2)
    yield cost_row(OnAllCpus("seam/write-byte", "write-byte", 500, samples=5), "A one-byte write", 500, by_excess=True)

    for case, title in (
            (FromLinux("launch/true", "spawn /bin/true", 2, samples=5, with_program=True), "Starting /bin/true"),
            (OnAllCpus("launch/spawn", "spawn /bin/true", 2, samples=5, with_program=True), "The same from a program"),
            (OnAllCpus("launch/fork", "fork", 4, samples=5, with_program=True), "fork and wait"),
            (MpiInit("launch/mpi"), "MPI_Init of two ranks"),
            (FromLinux("launch/numpy", "spawn /usr/bin/python3 -IBc __import__('numpy')", 1, samples=1,
                       with_program=True), "Starting Python and importing NumPy")):
        yield cost_row(case, title, 1.3)

    for name, operation, title in (("first", "segment", "First touch of a shared segment of 256 MiB"),
                                   ("child-reads", "segment-child-reads", "A forked child reads it"),
                                   ("child-writes", "segment-child-writes", "A forked child writes it")):
        yield cost_row(OnAllCpus(f"segment/{name}", operation, 256, samples=1, whole=True), title, 1)
