"""The cases that run on an attached card, and what the plugin saw cross its link."""

import collections
import dataclasses
from collections.abc import Iterator
from typing import Any

from cases import Case, Operation, Result, check_agreement, join_counts
from machines import LWK, PROGRAMS, WARDEN, Failure, Machine, Shape, quote
from moves import KERNEL_HALF, symbol_at
from symbols import lwk_frames

Record = dict[str, Any]
CARD = Shape(card=True)
LINGER_MS = 50
RANDOMISING = "/proc/sys/kernel/randomize_va_space"
MEASURES = ("reads", "bytes_read", "writes", "bytes_written", "doorbells")

# The driver's timers and their like. What crosses from any other of its entrances counts against the thread.
PERIODIC = ("watch", "beat", "review", "on_beat", "follow_linux")


def name_origins(machine: Machine, tallies: list[Record]) -> Iterator[tuple[str, bool]]:
    """A name for each, and whether it is periodic work."""
    frames = lwk_frames({tally["code"] for tally in tallies if tally["side"] == "card"})

    def in_linux(address: int) -> str:
        return symbol_at(machine, address).split(".")[0]

    for tally in tallies:
        side, code = tally["side"], tally["code"]
        if side == "card" and tally["cpu"] == WARDEN:
            yield "card: the warden", True
        elif code < KERNEL_HALF:
            yield f"{side}: a program", False
        elif side == "card":
            yield f"card: {frames[code][-1][0]}", False
        else:
            entrance = in_linux(tally["entrance"]) if tally["entrance"] else "Linux"
            yield f"host: {in_linux(code)}, from {entrance}", entrance in PERIODIC


def add_traffic(machine: Machine, result: Result, windows: list[Record]) -> None:
    """For each operation of one worker. The periodic work is kept apart, and is for each second."""
    stretches = machine.crossed()
    if len(stretches) != len(windows):
        raise Failure(f"the program printed {len(windows)} windows, and the link's plugin saw {len(stretches)}")
    for window, tallies in zip(windows, stretches):
        work: collections.Counter[str] = collections.Counter()
        periodic_bytes = 0
        for tally, (name, is_periodic) in zip(tallies, name_origins(machine, tallies)):
            size = tally["bytes_read"] + tally["bytes_written"]
            if is_periodic:
                periodic_bytes += size
            else:
                work.update({"bytes": size, "reads": tally["reads"], f"{tally['side']}_doorbells": tally["doorbells"]})
            for measure in filter(tally.get, MEASURES):
                result.crossings[measure][name + " (periodic)" * is_periodic] += tally[measure]
        result.add(periodic_bytes_a_second=periodic_bytes * 1e9 / window["ns"])
        for metric in ("bytes", "reads", "card_doorbells", "host_doorbells"):
            result.add(**{metric: work[metric] / window["operations"]})
        result.profiled_operations += window["operations"]


@dataclasses.dataclass(frozen=True)
class OnLwk(Case):
    """Another case, in a machine of any shape. Addresses are fixed, since they move the counts of mappings."""

    case: Case
    shape: Shape = CARD

    def runs_on(self, system: str) -> bool:
        return system == LWK

    def run(self, machine: Machine, options: object, result: Result) -> None:
        machine.run(f"echo 0 >{RANDOMISING}")
        self.case.run(machine, options, result)
        machine.run(f"echo 2 >{RANDOMISING}")
        if self.shape.card:
            machine.crossed()


@dataclasses.dataclass(frozen=True)
class Crossing(Operation):
    """One thread, with all that crosses the link while it works."""

    shape = CARD
    forwards: int = 0  # Calls in each operation.

    def runs_on(self, system: str) -> bool:
        return system == LWK

    def measure(self) -> list[object]:
        program, *arguments = super().measure()
        return [program, "--linger", LINGER_MS, *arguments]

    def run(self, machine: Machine, options: object, result: Result) -> None:
        windows = machine.records(quote(*self.command(machine)))
        join_counts(machine, windows, result)
        check_agreement(windows, result)
        add_traffic(machine, result, windows)
        for window in windows:
            if window["lwk"]["forwarded"] != self.forwards * window["operations"]:
                raise Failure(f"{self.name} forwarded {window['lwk']['forwarded']} calls")
            result.add(entries=window["entries"] / window["operations"])


@dataclasses.dataclass(frozen=True)
class Computing(Crossing):
    """For `count` seconds."""

    def command(self, machine: Machine) -> list[object]:
        return [*machine.launcher, PROGRAMS / "compute", self.count]
