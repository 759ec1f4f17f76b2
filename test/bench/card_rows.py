"""The rows of an attached card. Only the LWK runs there."""

import dataclasses
from collections.abc import Callable, Iterator

from card_cases import CARD, Computing, Crossing, OnLwk
from cases import MIB, Case, Result
from machines import Shape
from rows import Row, all_rows, median, quotient
from sharing import Paging

LOCAL_WORK = ("getpid", "yield", "map-64k", "brk", "map-64m", "fault", "futex")
READ_DELAY_NS = 1000


def worst(*metrics: str, unit: int = 1) -> Callable[[Result], float | None]:
    def value(result: Result) -> float | None:
        if result.failure or metrics[0] not in result.samples:
            return None
        return max(sample for metric in metrics for sample in result.samples[metric]) / unit

    return value


def link_row(case: Case, part: str, title: str, value: Callable, unit: str, limit: float | None) -> Row:
    return Row(f"{case.name}/{part}", title, (case,), value, unit, limit, counted=True, against_linux=False)


def link_rows() -> Iterator[Row]:
    alone = Computing("card/compute", "", 5)
    for case, title in ((alone, "A computing thread"),
                        (Crossing("card/own-data", "own-data", 200, samples=5),
                         "One that uses its .data, its constants and three clocks")):
        yield link_row(case, "entries", title, worst("entries"), "entries", 0)
        yield link_row(case, "bytes", "Its traffic, and its shadow's", worst("bytes"), "bytes", 0)
    yield link_row(alone, "periodic", "The driver's and the warden's periodic work meanwhile",
                   worst("periodic_bytes_a_second"), "bytes/s", None)

    for case, title in (
            (Crossing("card/call", "seek", 200, forwards=1), "A forwarded call without data, in a burst"),
            (Crossing("card/call-alone", "seek", 1, samples=25, forwards=1), "One whose shadow has slept"),
            (Crossing("card/write-byte", "write-byte", 200, forwards=1), "A write to /dev/null, in a burst")):
        yield link_row(case, "reads", title, worst("reads"), "reads", 0)
        yield link_row(case, "doorbells", "Its doorbells, in the busier direction",
                       worst("card_doorbells", "host_doorbells"), "doorbells", 1)
        yield link_row(case, "bytes", "Its traffic", worst("bytes"), "bytes", None)

    # The margin is for the request, and the list of the buffer's pages.
    for call in ("read", "write"):
        case = Crossing(f"card/{call}-1m", f"{call}-1m", 1, forwards=1)
        yield link_row(case, "bytes", f"{call} of 1 MiB on tmpfs: bytes that cross, for each",
                       lambda result: quotient(median(result, "bytes"), MIB), "times", 1.01)
        yield link_row(case, "reads", "Its reads", lambda result: median(result, "reads"), "reads", None)
        yield link_row(case, "new-page", "Its bytes if Linux has yet to see a page of the buffer",
                       worst("bytes", unit=MIB), "times", 1.01)


def against_built_in(row: Row) -> Row:
    [case] = row.cases
    on_card = OnLwk(f"card/{row.name}", case)
    built_in = OnLwk(f"card/{row.name}/built-in", case, Shape())

    def value(result: Result, base: Result) -> float | None:
        return quotient(row.value(result), row.value(base)) if result.samples else None

    return Row(on_card.name, f"{row.title}, against the built-in LWK", (on_card, built_in), value, "times", 1.05,
               counted=True, against_linux=False)


def card_rows() -> Iterator[Row]:
    yield from link_rows()
    yield from (against_built_in(row) for row in all_rows(can_count=True) if row.name in LOCAL_WORK)
    for name, title, delay in (("far", "A stencil of twice the card's memory, against one that fits", 0),
                               ("far-slow-reads", "The same if each read across takes 1 us", READ_DELAY_NS)):
        case = OnLwk(f"card/{name}", Paging("far"), dataclasses.replace(CARD, read_delay_ns=delay))
        yield Row(case.name, title, (case,), lambda result: median(result, "slowdown"), "times", 2.5,
                  against_linux=False)
