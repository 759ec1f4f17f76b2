#!/usr/bin/python3 -B
# The plugins that watch a card's link see what a program is known to do, and an atomic operation fails the run.
# arch: x86_64
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

from card_cases import CARD, MEASURES  # noqa: E402
from machines import PROGRAMS, Failure, Guests, quote  # noqa: E402

IVSHMEM = "0x1110"
ATOMIC_INSTRUCTIONS = 6
EXPECTED = {  # Reads and their bytes, writes and theirs, and doorbells.
    "near": (0, 0, 0, 0, 0),
    "load": (1, 2, 0, 0, 0),
    "store": (0, 0, 1, 4, 0),
    "add": (1, 8, 1, 8, 0),
    "vector": (2, 16, 0, 0, 0),
    "rep-movsb": (100, 100, 0, 0, 0),
    "rep-stosq": (0, 0, 100, 800, 0),
    "helper": (0, 0, 2, 10, 0),
    "fetch": (1, 1, 0, 0, 0),
    "register": (1, 4, 0, 0, 0),
    "doorbell": (0, 0, 0, 0, 1),
}


def check(title, got, wanted):
    print(f"ok - {title}" if got == wanted else f"not ok - {title}\n#   got {got}, and not {wanted}", flush=True)


print(f"1..{len(EXPECTED) + 2}")
with tempfile.TemporaryFile("w+") as errors:
    ending = "none"
    try:
        with Guests("6.12").host_and_card(1, counting=True, shape=CARD, stderr=errors) as machine:
            [device] = machine.run(f"dirname $(grep -lx {IVSHMEM} /sys/bus/pci/devices/*/device)")
            machine.run(f"echo 1 >{device}/enable")
            for name, tallies in zip(machine.run(quote(PROGRAMS / "crossings", device)), machine.crossed()):
                check(name, tuple(sum(tally[measure] for tally in tallies) for measure in MEASURES), EXPECTED[name])
    except Failure as failure:
        ending = str(failure)
    errors.seek(0)
    report = errors.readlines()

print(*(f"# {line}" for line in report), sep="", end="")
check("an atomic operation fails the run", ending, "env ended with status 125")
check("each is named, and none on the host's own memory", sum("of the host locked" in line for line in report),
      ATOMIC_INSTRUCTIONS)
