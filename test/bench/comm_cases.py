"""The cases of the communication stack, and of its rivals."""

import dataclasses
import json
import re
from typing import Any

from cases import MIB, Case, Result, check_agreement, join_counts, mpirun
from io_rows import DEVICES
from machines import HELPERS, LWK, PROGRAMS, TUNED, Failure, Machine, Shape, quote

Record = dict[str, Any]
ONE_SIDED_BYTES = 64 << 10


@dataclasses.dataclass(frozen=True)
class Stack:
    """A program of programs/comm, with its settings."""

    name: str
    program: str
    settings: tuple[str, ...] = ()  # For the environment.
    rival: str = ""  # Its column in the table. A rival runs on tuned Linux alone.
    transport: tuple[str, ...] = ()  # Open MPI's, if not shared memory.
    on_lwk: tuple[str, ...] = ()  # For mcexec.
    on_linux: tuple[str, ...] = ()  # Settings that do the same there.
    evidence: str = ""  # The output must match this, where the stack could fall back on another unseen.

    def command(self, machine: Machine, ranks: int) -> list[object]:
        starter: list[object] = [HELPERS / "ranks", ranks]
        if self.program == "openmpi":
            starter = mpirun(ranks, *self.transport)
        elif self.program == "mpich":
            starter = ["mpirun.mpich", "-launcher", "fork", "-hosts", "localhost", "-np", ranks]
        own = self.on_lwk if machine.on_lwk else ("env", *self.on_linux)
        # Two ranks get a core each. More make one job on both cores, and place themselves.
        words = [*starter, *machine.launcher, "-n", 2, *own] if ranks == 2 else [*machine.launcher, *own, *starter]
        return ["env", *self.settings, *words, PROGRAMS / f"exchange-{self.program}", ranks]


@dataclasses.dataclass(frozen=True)
class Exchange(Case):
    """One job that does several works. Its metrics are named WORK/METRIC."""

    stack: Stack
    works: tuple[str, ...]
    ranks: int = 2
    shape: Shape = Shape()

    def runs_on(self, system: str) -> bool:
        return system in TUNED or system == LWK and not self.stack.rival

    def run(self, machine: Machine, options: object, result: Result) -> None:
        # At the same addresses, all ranks share what QEMU has translated.
        lines = machine.run(f"""
            meeting=$(mktemp -p /dev/shm)
            trap 'rm $meeting' EXIT
            setarch -R {quote(*self.stack.command(machine, self.ranks))} $meeting {quote(*self.works)}""")
        if not re.search(self.stack.evidence, "\n".join(lines)):
            raise Failure(f"{self.name} printed nothing like '{self.stack.evidence}'")
        records = [json.loads(line) for line in lines if line.startswith("{")]
        windows = [record for record in records if "cpu" in record]
        join_counts(machine, windows, result)
        check_agreement(windows, result)

        works = iter(self.works)
        work = next(works)
        for record in records:
            if "work" in record:
                work = next(works, "")
            elif "figure" in record:
                result.add(**{f"{work}/{record['figure']}": record["value"]})
            else:
                add_window(result, work, record)
        if work:
            raise Failure(f"{self.name} ended before its work {work}")


def add_window(result: Result, work: str, window: Record) -> None:
    operations = window["operations"]
    if "entries" not in window:
        result.add(ns=window["ns"] / operations)
        return
    result.profiled_operations += operations
    result.add(**{f"{work}/instructions": (window["instructions"] + window["user_instructions"]) / operations,
                  f"{work}/in_kernel": window["instructions"] / operations, f"{work}/entries": window["entries"]})


def start_soft_roce(*machines: Machine) -> None:
    for number, machine in enumerate(machines, 1):
        machine.run(f"""
            [[ ! -e /sys/class/infiniband/rxe0 ]] || exit 0
            modprobe virtio_net
            ip address add 192.0.2.{number}/24 dev eth0
            ip link set eth0 up
            {quote(DEVICES / "soft-roce")} eth0""")


class ExchangeOverVerbs(Exchange):
    def run(self, machine: Machine, options: object, result: Result) -> None:
        start_soft_roce(machine)
        super().run(machine, options, result)


@dataclasses.dataclass(frozen=True)
class OneSided(Case):
    """programs/comm/one-sided, from one guest to another over soft RoCE."""

    operation: str
    shape = Shape(has_neighbour=True)
    count = 300
    samples = 2

    def runs_on(self, system: str) -> bool:
        return system in (*TUNED, LWK)

    def command(self) -> list[object]:
        return [PROGRAMS / "one-sided", self.operation, self.count]

    def ns_for_each(self, client: Machine, command: str) -> float:
        [window] = client.records(command)
        return window["ns"] / self.count

    def run(self, machine: Machine, options: object, result: Result) -> None:
        server = machine.neighbour
        start_soft_roce(machine, server)
        command = quote(*machine.launcher, *self.command())
        for _ in range(self.samples):
            server.run(f"""
                rm -f /run/served
                ({command} >/run/server.log 2>&1 && echo 0 || echo $?) >/run/served &
                until ss -Hltn | grep -q :18515 || [[ -s /run/served ]]; do sleep 0.2; done""")
            result.add(ns=self.ns_for_each(machine, f"{command} 192.0.2.2"))
            server.run("until [[ -s /run/served ]]; do sleep 0.2; done; cat /run/server.log; exit $(</run/served)")


class Perftest(OneSided):
    def runs_on(self, system: str) -> bool:
        return system in TUNED

    def command(self) -> list[object]:
        return [f"ib_{self.operation}_bw", "-d", "rxe0", "-x", 1, "-F", "-s", ONE_SIDED_BYTES, "-n", self.count,
                "--output", "bandwidth"]

    def ns_for_each(self, client: Machine, command: str) -> float:
        lines = client.run(command)
        try:
            return 1e9 * ONE_SIDED_BYTES / MIB / float(lines[-1])
        except (IndexError, ValueError, ZeroDivisionError) as error:
            raise Failure(f"{self.name} printed {lines}") from error
