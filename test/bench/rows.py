"""The table: what each row takes from its cases, and its target."""

import dataclasses
import operator
import statistics
from typing import Callable

from cases import (Case, InCrowd, Launch, LinuxLoad, LongWorkload, Operation, OwnMemory, RoundTrip, Silence, Spawn,
                   Workload)
from machines import LWK, partition_mib
from sharing import Halo, Paging
from symbols import shootdown_instructions


def median(result, metric):
    return statistics.median(result.samples[metric]) if metric in result.samples and not result.failure else None


def quotient(dividend, divisor):
    return None if dividend is None or not divisor else dividend / divisor


def instructions_but_shootdowns(result):
    if result.failure:
        return None
    spent = shootdown_instructions(result.profile) / result.profiled_operations
    return statistics.mean(result.samples["instructions"]) - spent


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    title: str
    cases: tuple[Case, ...]
    value: Callable  # Takes one system's result of each case.
    unit: str
    limit: float | None  # None for a figure that is only reported.
    counted: bool = False  # By the plugin, where there is one.
    against_linux: bool = True  # Otherwise the LWK's value itself is held to the limit.
    holds: Callable = operator.le
    by_excess: bool = False  # The limit is for what the LWK takes more than Linux, and not for their ratio.
    on_all_cpus: bool = False
    most_trips: int | None = None

    def values(self, systems, results):
        return {system: self.value(*(results[case, system] for case in self.cases)) for system in systems}

    def best(self, values):
        return max(values) if self.holds is operator.ge else min(values)

    def judged(self, values):
        """The number that the limit is for."""
        if not self.against_linux:
            return values.get(LWK)
        linux = [value for system, value in values.items() if system != LWK]
        if not linux or None in (*linux, values.get(LWK)):
            return None
        return values[LWK] - self.best(linux) if self.by_excess else quotient(values[LWK], self.best(linux))


def all_rows(can_count):
    """Where instructions cannot be counted, time stands in for them."""
    cost_metric, cost_unit = ("instructions", "instructions") if can_count else ("ns", "ns")

    def cost(result):
        return median(result, cost_metric)

    def cost_row(case, title, limit, value=cost):
        return Row(case.name, title, (case,), value, cost_unit, limit, counted=True)

    def cost_per_fault(result):
        return quotient(cost(result), median(result, "entries")) if can_count else cost(result)

    def growth_row(name, title, case, base, limit):
        def growth(result, base_result):
            measure = instructions_but_shootdowns if any(result.samples.get("shootdowns", ())) else cost
            return quotient(measure(result), measure(base_result))

        return Row(name, title, (case, base), growth, "times", limit, counted=True, against_linux=False)

    def at_once(base):
        for name, processes, threads in (("threads", 1, 8), ("processes", 8 // base.sides, base.sides)):
            if base.name != "brk" or threads == 1:
                case = dataclasses.replace(base, name=f"{name}/{base.name}", processes=processes, threads=threads,
                                           samples=5)
                where = "one process" if processes == 1 else f"{processes} processes"
                yield growth_row(case.name, f"The same on 8 cores in {where}: {base.name}", case, base, 1.2)

    def time_row(case, title, limit, unit, ns):
        return Row(case.name, title, (case,), lambda result: quotient(median(result, "ns"), ns), unit, limit)

    def rate_row(name, title, limit):
        return Row(name, title, (Operation(name, name, 20),), lambda result: quotient(1e9, median(result, "ns")),
                   "MiB/s", limit, holds=operator.ge)

    def absolute_row(name, case, title, metric, unit, limit, **more):
        return Row(name, title, (case,), lambda result: median(result, metric), unit, limit, against_linux=False,
                   **more)

    for case, title in ((Silence("silence/alone", 1), "A computing thread"),
                        (Silence("silence/mpi", 2), "A computing MPI rank")):
        for metric in ("entries", "instructions") if can_count else ("entries",):
            yield absolute_row(f"{case.name}/{metric}", case, f"{title}, on a busy machine", metric, metric, 0,
                               counted=True)

    basics = [
        cost_row(Operation("getpid", "getpid", 500), "getpid", 1 / 4),
        cost_row(Operation("yield", "yield", 500), "sched_yield", 1 / 4),
        cost_row(Operation("map-64k", "map-64k", 50), "Map, touch and unmap 64 KiB", 1 / 10),
        cost_row(Operation("brk", "brk", 50), "The same with brk", 1 / 10),
        # Most samples must come after a process's first 16 mappings, which each take a trip.
        cost_row(Operation("map-64m", "map-64m", 1, samples=35), "Map, touch and unmap 64 MiB", 1 / 10),
        cost_row(Operation("fault", "fault", 256), "A demand fault", 1 / 5, cost_per_fault),
        cost_row(RoundTrip("futex", "futex", 50, threads=2, sides=2), "A futex round trip between cores", 1 / 5),
    ]
    yield from basics
    for row in basics:
        yield from at_once(row.cases[0])
    yield growth_row("among", "Map and unmap among 100,000 mappings against 1,000",
                     InCrowd("among-100000", "among-100000", 50), InCrowd("among-1000", "among-1000", 50), 2)

    yield time_row(Operation("write-byte", "write-byte", 2000), "A one-byte write, in a burst", 3, "ns", 1)
    yield rate_row("read-1m", "read of 1 MiB on tmpfs", 1.0)
    yield rate_row("write-1m", "write of 1 MiB on tmpfs", 1.0)
    yield rate_row("readv-1m", "process_vm_readv of 1 MiB", 1.0)
    yield time_row(Operation("thread", "thread", 50), "pthread_create and join", 2, "us", 1e3)
    yield time_row(Launch("start/launch", "spawn /bin/true", 5), "Starting /bin/true from Linux", 3, "ms", 1e6)
    yield time_row(Spawn("start/spawn", "spawn /bin/true", 5), "Starting /bin/true from a program", 3, "ms", 1e6)
    for name in ("lammps", "hpcc", "gromacs", "stencil"):
        yield dataclasses.replace(time_row(Workload(name), name, 1.05, "s", 1e9), name=f"workloads/{name}")
        yield time_row(LongWorkload(f"long/{name}"), f"{name}, made longer", 1, "s", 1e9)

    paging, one_table = Paging("far"), Paging("far/one-table", one_table=True)
    yield Row("far/time", "A stencil of twice the memory, against swap to RAM", (paging,),
              lambda result: quotient(median(result, "ns"), 1e9), "s", 1, holds=operator.lt)
    for case, tables in ((paging, ""), (one_table, " with one page table")):
        for metric, unit in (("slowdown", "times"), ("shootdowns", "shootdowns")):
            yield absolute_row(f"{case.name}/{metric}", case, f"Its {metric}{tables}", metric, unit, None)
    for label, size, count in (("4k", 4 << 10, 2000), ("1m", 1 << 20, 10)):
        for way, title in (("buffer", "a shared buffer"), ("readv", "process_vm_readv")):
            case = Halo(f"pvas/{label}/{way}", way, size, count)
            row = time_row(case, f"A halo of {size >> 10} KiB, against {title}", 1, "us", 1e3)
            yield dataclasses.replace(row, holds=operator.lt)

    memory = OwnMemory("memory")
    yield absolute_row(memory.name, memory, f"The LWK's own memory, of {partition_mib(memory.cores)} MiB", "mib", "MiB",
                       partition_mib(memory.cores) / 100 + memory.cores, holds=operator.lt)
    for state in ("idle", "computing"):
        case = LinuxLoad(f"linux-load/{state}", state == "computing")
        yield absolute_row(case.name, case, f"Linux's CPU use while the LWK is {state}", "percent", "% of a CPU", 1,
                           holds=operator.lt)
