#!/usr/bin/python3 -B
# The LWK's instruction counts stay within the margins of test/bench/ARCH/counts.tsv.
#
# The host's scheduling can spoil a window, so a row fails only if all its windows lie on one side of the margin.
# A count that falls fails too, so that the figures stay true.
# arch: x86_64 arm64
# timeout: 900
import sys
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1] / "bench"
sys.path.insert(0, str(BENCH))

from cases import Result  # noqa: E402
from machines import ARCH, LWK, Guests, Shape  # noqa: E402
from rows import all_rows  # noqa: E402

cases = {row.name: row.cases[0] for row in all_rows(can_count=True)}
figures = (BENCH / ARCH / "counts.tsv").read_text()
expected = [line.split("\t") for line in figures.splitlines() if not line.startswith("#")]

print(f"1..{len(expected)}")
with Guests("6.12", faithful=False).visit(LWK, cores=2, counting=True, shape=Shape()) as machine:
    # Where a mapping lies decides how deep it is in the tree of regions.
    machine.run("echo 0 >/proc/sys/kernel/randomize_va_space")
    for number, (row, figure, margin) in enumerate(expected, 1):
        result = Result()
        cases[row].run(machine, None, result)
        least, most = min(result.samples["instructions"]), max(result.samples["instructions"])
        slack = int(figure) * int(margin) / 100
        holds = least - slack <= int(figure) <= most + slack
        print(f"{'ok' if holds else 'not ok'} {number} - {row} takes {figure} instructions, within {margin}%")
        print(f"#   counted {least:.0f} to {most:.0f}", flush=True)
        if not holds:
            print(f"#   to see where they go: test/bench/run --only lwk --rounds 0 --profile functions {row}")
