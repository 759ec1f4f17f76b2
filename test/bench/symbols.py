"""Turns the plugin's profile, which is by address, into one by function or by line."""

import bisect
import collections
import functools
import re
import subprocess

from machines import BUILD, ROOT, Failure, Machine, binutil

IMAGE = BUILD / "lib/nagi/nagi.img"
LWK_POLL = "nagi::poll_for_answer"
MODULE_POLLS = ("nagi_poll_for_request", "nagi_poll_for_result")


def abi_constant(name):
    headers = (ROOT / "ihk/abi/boot.h", BUILD / "generated/arch/this/machine_facts.h")
    return int(re.search(rf"#define {name} (0x[0-9a-f]+)", "".join(path.read_text() for path in headers))[1], 16)


LWK_TEXT = range(abi_constant("NAGI_IMAGE_BASE"), abi_constant("NAGI_IMAGE_BASE") + abi_constant("NAGI_CHUNK_ALIGN"))


def lwk_frames(profile):
    """For each address in the LWK: its (function, line) pairs, from the innermost inlined one outwards."""
    addresses = "".join(f"{address:x}\n" for address in profile if address in LWK_TEXT)
    if not addresses:
        return {}
    listing = subprocess.check_output([binutil("addr2line"), "-afiC", "-e", IMAGE], input=addresses, text=True)
    frames = {}
    for entry in re.split(r"^0x", listing, flags=re.M)[1:]:
        address, *lines = entry.splitlines()
        places = (line.removeprefix(f"{ROOT}/").split(" (")[0] for line in lines[1::2])
        frames[int(address, 16)] = list(zip(lines[0::2], places))
    return frames


def shootdown_instructions(profile):
    """Those that flush TLBs, and those that spin meanwhile, for as long as the host holds up the other CPUs."""
    return sum(profile[address] for address, frames in lwk_frames(profile).items()
               if any("kernel/mm/tlb." in place or re.search("spin_(once|while)", function)
                      for function, place in frames))


def lwk_hotspots(profile, by_line):
    totals = collections.Counter()
    for address, frames in lwk_frames(profile).items():
        function = frames[-1][0]
        totals[f"{frames[0][1]} in {function}" if by_line else function] += profile[address]
    return totals


@functools.cache
def linux_symbols(machine: Machine) -> list[tuple[int, str]]:
    """Linux places itself anew at each boot, so its symbols come from the machine that was profiled."""
    rows = (line.split() for line in machine.run("cat /proc/kallsyms"))
    return sorted((int(row[0], 16), row[2]) for row in rows if row[1] in "tTwW")


def linux_hotspots(profile, machine):
    totals = collections.Counter()
    for address in profile:
        if address not in LWK_TEXT:
            symbols = linux_symbols(machine)
            totals[symbols[bisect.bisect(symbols, (address + 1,)) - 1][1]] += profile[address]
    return totals


@functools.cache
def polling_code(machine: Machine) -> frozenset[int]:
    listing = subprocess.check_output([binutil("nm"), "-CS", IMAGE], text=True)
    spans = [(LWK_POLL, int(start, 16), int(start, 16) + int(size, 16))
             for start, size in re.findall(rf"^(\w+) (\w+) . {LWK_POLL}\(", listing, re.M)]
    symbols = linux_symbols(machine)
    spans += [(name.split(".")[0], start, end) for (start, name), (end, _) in zip(symbols, symbols[1:])
              if name.split(".")[0] in MODULE_POLLS]
    if missing := {LWK_POLL, *MODULE_POLLS} - {name for name, _, _ in spans}:
        raise Failure(f"polls cannot be told from work without the functions {', '.join(sorted(missing))}")
    return frozenset(address for _, start, end in spans for address in range(start, end))


def polling_instructions(profile: list[list[int]], machine: Machine) -> int:
    code = polling_code(machine) if machine.on_lwk else ()
    return sum(runs for address, runs in profile if address in code)
