"""The rows for a whole node: the cache lines that move when all cores work at once, and work among many threads."""

import collections
import dataclasses
import statistics
from collections.abc import Iterator

from cases import Operation, Result, by_sample, join_counts
from machines import Failure, Machine, Shape, quote
from moves import Move, moves_in
from rows import Row, median, quotient
from seam_rows import add_windows
from symbols import LWK_TEXT, polling_instructions

AS_AMONG_FEW = 1.1
PACED_CORES = 8  # A paced guest of 66 CPUs would take many minutes to boot. This one has room for 10,000 threads.


@dataclasses.dataclass(frozen=True)
class OnNode(Operation):
    """Its guest has so many cores, however few it uses. Tuning changes nothing that is counted here."""

    node_cores: int = 2
    paced: bool = True

    @property
    def cores(self) -> int:
        return self.node_cores

    @property
    def shape(self) -> Shape:
        return Shape(paced=self.paced, faithful=False)

    def runs_on(self, system: str) -> bool:
        return system != "tuned"

    def run(self, machine: Machine, options: object, result: Result) -> None:
        if machine.counts:
            self.count_on(machine, result)

    def count_on(self, machine: Machine, result: Result) -> None:
        super().run(machine, None, result)


class Forking(OnNode):
    def count_on(self, machine: Machine, result: Result) -> None:
        add_windows(machine, result, machine.records(quote(*self.command(machine))), self.count, with_program=False)


@dataclasses.dataclass(frozen=True)
class InStep(OnNode):
    """The workers wait for one another after each step, as they would keep pace on a host with a core for each."""

    paced: bool = False
    step: int = 1

    def measure(self) -> list[object]:
        program, *sizes = super().measure()
        return [program, "--in-steps-of", self.step, *sizes]

    def is_at_issue(self, move: Move, machine: Machine) -> bool:
        """Linux's own CPUs go on with their own work."""
        if move.target not in machine.cpus:
            return False
        first = machine.cpus[0]
        return (move.source - first) // self.sides != (move.target - first) // self.sides

    def count_on(self, machine: Machine, result: Result) -> None:
        windows = machine.records(quote(*self.command(machine)))
        stretches = join_counts(machine, windows, result)
        if len(stretches) != self.samples:
            raise Failure(f"the windows of {self.samples} samples made {len(stretches)} stretches")
        for sample, stretch in zip(by_sample(windows), stretches):
            operations = self.operations_in(sample)
            moves = collections.Counter({move: count for move, count in moves_in(stretch).items()
                                         if self.is_at_issue(move, machine)})
            totals = {"instructions": sum(window["instructions"] for window in sample), "lines": moves.total(),
                      **self.more_totals(machine, stretch, moves)}
            result.add(**{name: total / operations for name, total in totals.items()})
            result.profiled_operations += operations
            result.moves += moves

    def more_totals(self, machine: Machine, stretch: dict, moves: collections.Counter[Move]) -> dict[str, int]:
        return {}


class Forwarded(InStep):
    def is_at_issue(self, move: Move, machine: Machine) -> bool:
        return True

    def more_totals(self, machine: Machine, stretch: dict, moves: collections.Counter[Move]) -> dict[str, int]:
        if not machine.on_lwk:
            return {}
        in_linux = [[address, runs] for address, runs in stretch["profile"] if address not in LWK_TEXT]
        return {"in_linux": sum(runs for _, runs in in_linux) - polling_instructions(in_linux, machine),
                "across": sum(count for move, count in moves.items()
                              if move.source in machine.cpus or move.target in machine.cpus)}


def mean(result: Result, metric: str) -> float | None:
    """Only some samples have a visit to the pool of memory, and a median would hide it."""
    return statistics.mean(result.samples[metric]) if metric in result.samples and not result.failure else None


def lines_row(name: str, title: str, case: InStep, limit: float | None, metric: str = "lines") -> Row:
    average = mean if case.operation == "grow" else median
    return Row(name, title, (case,), lambda result: average(result, metric), "lines", limit, counted=True,
               against_linux=False)


def growth_row(name: str, title: str, case: OnNode, base: OnNode, metric: str = "instructions") -> Row:
    return Row(name, title, (case, base), lambda large, small: quotient(median(large, metric), median(small, metric)),
               "times", AS_AMONG_FEW, counted=True, against_linux=False)


def local_rows(cores: int) -> Iterator[Row]:
    for name, title, operation, count, processes, sides, limit in (
            ("fault", "A fault, in separate processes", "grow", 128, cores, 1, 0),
            ("map", "Map, touch and unmap 64 KiB, in separate processes", "map-64k", 20, cores, 1, 0),
            ("futex", "A futex round trip, in a process for each pair", "wake", 4, cores // 2, 2, 0),
            ("futex-threads", "The same with all pairs in one process", "wake", 4, 1, 2, 0),
            ("readv", "Two processes read 4 KiB of each other", "readv-partner", 4, cores, 2, 0),
            ("fault-threads", "A fault, in one process", "grow", 128, 1, 1, 1)):
        case = InStep(f"node/{name}", operation, count, processes, cores // processes, sides, 4, cores)
        few = {"processes": 2} if operation == "readv-partner" else {"processes": 1, "threads": sides}
        base = dataclasses.replace(case, name=f"node/{operation}-alone", **few)
        yield lines_row(f"{case.name}/lines", title, case, limit)
        unit = "pair" if sides > 1 else "core"
        yield growth_row(f"{case.name}/instructions", f"Its instructions, against one {unit}'s", case, base)


def forwarded_rows(cores: int) -> Iterator[Row]:
    burst = Forwarded("node/call-burst", "write-byte", 200, samples=3, paced=True, step=200)
    small = Forwarded("node/call-small", "write-seldom", 8, samples=3)
    alone = dataclasses.replace(small, name="node/call-alone", node_cores=cores)
    at_once = Forwarded("node/call", "write-byte", 8, threads=cores, samples=3, node_cores=cores)
    paced = dataclasses.replace(at_once, name="node/call-paced", threads=PACED_CORES, node_cores=PACED_CORES,
                                paced=True)
    for case, title in ((burst, "A one-byte write, in a burst on one core"),
                        (paced, f"The same on {PACED_CORES} cores at once, in a paced guest"),
                        (at_once, "The same on all cores at once")):
        yield lines_row(f"{case.name}/lines", title, case, 6)
        yield lines_row(f"{case.name}/across", "Of those, to or from an LWK core", case, None, "across")
        yield Row(f"{case.name}/linux", "Linux's part of it", (case,), lambda result: median(result, "in_linux"),
                  "instructions", None, counted=True, against_linux=False)
    yield growth_row("node/call/growth", "That, against a sleeping shadow's in a partition of 2 cores", at_once, small,
                     "in_linux")
    yield growth_row("node/call-alone/growth", "The same for one caller among idle cores", alone, small, "in_linux")


def crowd_rows() -> Iterator[Row]:
    for operation, title, kind, many, count, threads in (
            ("wake", "Waking one thread among 10,000, against 10", OnNode, 10_000, 8, 2),
            ("find", "sched_getaffinity of one among 10,000, against 10", OnNode, 10_000, 100, 1),
            ("fork-among", "fork and wait with 1,000 children, against 10", Forking, 1000, 1, 1)):
        case, base = (kind(f"node/{operation}-{size}", f"{operation} {size}", count, 1, threads, threads, 9,
                           PACED_CORES)
                      for size in (many, 10))
        yield growth_row(f"node/crowd/{operation.split('-')[0]}", title, case, base)


def node_rows(cores: int) -> list[Row]:
    """To follow lines leaves a guest slower, so the crowds come first."""
    return [*crowd_rows(), *local_rows(cores), *forwarded_rows(cores)]
