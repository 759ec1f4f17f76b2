"""The cache lines that the plugin saw move, and names for their code and data."""

import bisect
import collections
import functools
import subprocess
from typing import NamedTuple

from machines import Machine, binutil
from symbols import IMAGE, LWK_TEXT, lwk_frames

PAGE_SIZE = 4096
KERNEL_HALF = 1 << 63
LWK_AREAS = {0xffff_c: "a stack", 0xffff_d: "the table of frames", 0xffff_e: "the table of blocks"}  # By top 20 bits.

Symbols = list[tuple[int, str]]


class Move(NamedTuple):
    source: int
    target: int
    writing_code: int
    touching_code: int
    address: int


def moves_in(stretch: dict) -> collections.Counter[Move]:
    return collections.Counter({Move(*move): count for *move, count in stretch["moves"]})


def parse_symbols(listing: list[str]) -> Symbols:
    rows = (line.split(maxsplit=2) for line in listing)
    return sorted((int(address, 16), name.split("\t")[0]) for address, _, name in rows)


@functools.cache
def all_symbols(machine: Machine, of_lwk: bool) -> Symbols:
    if of_lwk:
        return parse_symbols(subprocess.check_output([binutil("nm"), "-C", "--defined-only", IMAGE],
                                                     text=True).splitlines())
    return parse_symbols(machine.run("cat /proc/kallsyms"))


def symbol_at(machine: Machine, address: int) -> str:
    symbols = all_symbols(machine, address in LWK_TEXT)
    return symbols[bisect.bisect(symbols, (address + 1,)) - 1][1]


def name_data(machine: Machine, move: Move) -> str:
    """What has no symbol is known by its place in its page, since most of the LWK's records start one."""
    linux = all_symbols(machine, False)
    first_of_linux = linux[bisect.bisect(linux, (KERNEL_HALF,))][0]
    is_of_linux = move.touching_code not in LWK_TEXT and first_of_linux <= move.address <= linux[-1][0]
    if is_of_linux or move.address in LWK_TEXT:
        return symbol_at(machine, move.address)
    if move.address < KERNEL_HALF:
        return "a program's memory"
    if move.touching_code in LWK_TEXT:
        return LWK_AREAS.get(move.address >> 44, f"page+{move.address % PAGE_SIZE:#x}")
    return f"page+{move.address % PAGE_SIZE:#x}" if move.writing_code in LWK_TEXT else "Linux's heap"


def move_hotspots(moves: collections.Counter[Move], machine: Machine) -> collections.Counter[str]:
    frames = lwk_frames({code for move in moves for code in (move.writing_code, move.touching_code)})

    def name_code(address: int) -> str:
        if address in frames:
            return next((place for _, place in frames[address] if not place.startswith(("/", "base/"))), "the LWK")
        return "user code" if address < KERNEL_HALF else symbol_at(machine, address)

    totals: collections.Counter[str] = collections.Counter()
    for move, count in moves.items():
        writer, toucher = name_code(move.writing_code), name_code(move.touching_code)
        totals[f"{name_data(machine, move)}: {writer} -> {toucher}"] += count
    return totals
