#!/usr/bin/python3 -B
# What crosses a card's link stays within those targets of `make bench` that it meets.
#
# A busy host can hold a doorbell up until the next window, so a row that misses has its case run again.
# arch: x86_64
# timeout: 900
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

from card_cases import CARD  # noqa: E402
from card_rows import link_rows  # noqa: E402
from cases import Result  # noqa: E402
from machines import LWK, Guests  # noqa: E402

RUNS = 3
KNOWN_MISSES = ("card/call/doorbells", "card/write-byte/doorbells", "card/write-1m/new-page")  # See performance.md.

rows = [row for row in link_rows() if row.limit is not None and row.name not in KNOWN_MISSES]
results = {row.cases[0]: [] for row in rows}


def least_value(row, machine):
    [case] = row.cases
    runs = results[case]
    while len(runs) < RUNS and all(row.value(result) > row.limit for result in runs):
        runs.append(Result())
        case.run(machine, None, runs[-1])
    return min(map(row.value, runs))


print(f"1..{len(rows)}")
with Guests("6.12").visit(LWK, cores=2, counting=True, shape=CARD) as machine:
    for row in rows:
        value = least_value(row, machine)
        print(f"{'ok' if value <= row.limit else 'not ok'} - {row.name} is at most {row.limit}")
        print(f"#   counted {value:g}", flush=True)
        if value > row.limit:
            print(f"#   to see what crosses: test/bench/run --only lwk --rounds 0 --profile functions {row.name}")
