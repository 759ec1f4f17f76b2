"""The rows of the communication stack. The LWK's figure is held against the best rival's on tuned Linux."""

import dataclasses
import operator
import statistics
from collections.abc import Callable, Iterable, Iterator

from cases import MIB, Case, Result
from comm_cases import ONE_SIDED_BYTES, Exchange, ExchangeOverVerbs, OneSided, Perftest, Stack
from machines import BUILD, LWK, TUNED, Shape
from rows import Row, median, quotient

Figure = Callable[[Result], float | None]
PACED = Shape(paced=True)
UNPACED = Shape()  # MPICH's thread spins without PAUSE, and would hold up a paced guest's other CPUs.
BY_WORDS = Shape(copies_by_words=True)

# Each rival runs with a single copy for large messages, and with two copies through shared memory.
UCX_ONE_COPY = ("UCX_TLS=self,posix,cma",)
UCX_TWO_COPIES = ("UCX_TLS=self,posix", "UCX_RNDV_THRESH=inf")
OPEN_MPI = Stack("openmpi", "openmpi", ("OMPI_MCA_btl_vader_single_copy_mechanism=cma",), "Open MPI")
EAGER_OPEN_MPI = Stack("openmpi-eager", "openmpi", ("OMPI_MCA_btl_vader_single_copy_mechanism=none",
                                                    "OMPI_MCA_btl_vader_eager_limit=32768"), "Open MPI")
MPICH = Stack("mpich", "mpich", UCX_ONE_COPY, "MPICH")
UCX = Stack("ucx", "ucx", UCX_ONE_COPY, "UCX")
ONE_COPY = (OPEN_MPI, MPICH, UCX)
TWO_COPIES = (EAGER_OPEN_MPI, Stack("mpich-eager", "mpich", UCX_TWO_COPIES, "MPICH"),
              Stack("ucx-eager", "ucx", UCX_TWO_COPIES, "UCX"))

LLC = Stack("llc", "llc")
LONG_NAPS = "LLC_NAP=100000"  # See let_utility_threads_doze().
DROWSY_LLC = Stack("llc", "llc", (LONG_NAPS,))
FOUR_THREADS = Stack("threads", "llc", ("LLC_ENGINES=4",))
FOUR_QUEUE_PAIRS = Stack("queue-pairs", "llc", ("LLC_ENGINES=4", "LLC_NETWORK=always"))
PROVIDER = Stack("provider", "openmpi", (f"FI_PROVIDER_PATH={BUILD}/lib/libfabric",),
                 transport=("--mca", "pml", "cm", "--mca", "mtl", "ofi", "--mca", "mtl_ofi_provider_include", "llc"))
PRDMA = Stack("prdma", "openmpi", (*OPEN_MPI.settings, LONG_NAPS, "PRDMA_REPORT=1"), on_lwk=("--prdma",),
              on_linux=(f"LD_PRELOAD={BUILD}/lib/prdma/libprdma.so",), evidence="rank 0: patterns carried [1-9]")
ASYNC_MPICH = Stack("mpich-async", "mpich", (*UCX_ONE_COPY, "MPIR_CVAR_ASYNC_PROGRESS=1"),
                    on_lwk=("--utility-threads",),
                    on_linux=(f"LD_PRELOAD={BUILD}/lib/nagi/libuti-preload.so", "UTI_THREADS=mpi"))


@dataclasses.dataclass(frozen=True)
class Contest(Row):
    """Its first case is Nagi's. The others are those of `rivals`, where one name may stand for several settings."""

    rivals: tuple[str, ...] = ()

    def values(self, systems, results):
        ours, *theirs = self.cases
        values = {}
        for rival in dict.fromkeys(self.rivals):
            figures = [self.value(results[case, system]) for name, case in zip(self.rivals, theirs)
                       for system in systems if name == rival and system in TUNED]
            values[rival] = self.best(figures) if figures and None not in figures else None
        return values | {system: self.value(results[ours, system]) for system in systems if system in (*TUNED, LWK)}

    def judged(self, values):
        return super().judged({name: value for name, value in values.items() if name not in TUNED})


def figure(metric: str, summary: Callable[[list[float]], float] = statistics.median) -> Figure:
    return lambda result: summary(result.samples[metric]) if metric in result.samples and not result.failure else None


def rate(size: int) -> Figure:
    return lambda result: quotient(1e9 * size / MIB, median(result, "ns"))


def jobs(name: str, works: Iterable[str], ranks: int, shape: Shape = PACED) -> Callable[[Stack], Exchange]:
    return lambda stack: Exchange(f"comm/{name}/{stack.name}", stack, tuple(works), ranks, shape)


def contest(name: str, title: str, ours: Case, theirs: Iterable[Exchange], value: Figure, unit: str,
            limit: float | None, **more) -> Contest:
    rivals = tuple(theirs)
    return Contest(f"comm/{name}", title, (ours, *rivals), value, unit, limit, **{"counted": True, **more},
                   rivals=tuple(case.stack.rival for case in rivals))


def bound(*arguments, **more) -> Contest:
    """The limit is for the LWK's figure itself."""
    return contest(*arguments, against_linux=False, **more)


def small_message_rows() -> Iterator[Row]:
    job = jobs("8", ["8"], 2)
    rivals = [job(stack) for stack in ONE_COPY]
    cost = figure("8/instructions")
    yield contest("8", "Receiving and sending 8 bytes", job(LLC), rivals, cost, "instructions", 1 / 2)
    yield bound("8/entries", "Its entries, in 900 of each", job(LLC), rivals, figure("8/entries", sum), "entries", 0)
    yield contest("8/provider", "The same by Open MPI over the provider", job(PROVIDER), rivals, cost, "instructions",
                  None)


def rate_rows() -> Iterator[Row]:
    job = jobs("1m", ["1m"], 2, BY_WORDS)
    for name, title, stack, limit in (("1m", "1 MiB, there and back", LLC, 1.2),
                                      ("1m/provider", "The same by Open MPI over the provider", PROVIDER, None)):
        yield contest(name, title, job(stack), map(job, ONE_COPY + TWO_COPIES), rate(MIB), "MiB/s", limit,
                      counted=False, holds=operator.ge)
    for ours, theirs in (("put", "write"), ("get", "read")):
        cases = (OneSided(f"comm/{ours}/llc", ours), Perftest(f"comm/{ours}/perftest", theirs))
        yield Contest(f"comm/{ours}", f"A {ours} of 64 KiB between guests, against ib_{theirs}_bw", cases,
                      rate(ONE_SIDED_BYTES), "MiB/s", 0.95, holds=operator.ge, rivals=("perftest",))


def halo_rows(neighbours: int) -> Iterator[Row]:
    overlapped, at_once = f"halo-{neighbours}", f"halo-{neighbours}-at-once"
    job = jobs(overlapped, [overlapped, at_once], neighbours + 1)
    ours = job(DROWSY_LLC)
    # UCX sends these sizes eagerly as it is. Under emulation MPICH takes minutes to start 27 ranks.
    mpich = jobs("halo", [f"halo-{count}{when}" for count in (6, 26) for when in ("", "-at-once")], 7)(MPICH)
    rivals = [job(OPEN_MPI), job(EAGER_OPEN_MPI), mpich, job(UCX)]
    for work, name, title in ((overlapped, overlapped, f"A halo with {neighbours} neighbours: start, compute, wait"),
                              (at_once, f"{overlapped}/at-once", "The same, waiting at once")):
        cost = figure(f"{work}/instructions")
        yield contest(name, title, ours, rivals, cost, "instructions", 1 / 2)
        yield bound(f"{name}/by-engines", "Of its bytes, those that other threads copied", ours, (),
                    figure(f"{work}/by_engines"), "%", None)
        yield contest(f"{name}/prdma", "The same by Open MPI under --prdma", job(PRDMA), rivals, cost, "instructions",
                      None)
    yield bound(f"{overlapped}/rendezvous", "Its rendezvous after the first round", ours, (),
                figure(f"{overlapped}/rendezvous"), "rendezvous", 0)


def overlap_rows() -> Iterator[Row]:
    job = jobs("overlap", ["overlap"], 2)
    rivals = [job(stack) for stack in ONE_COPY]
    yield bound("overlap", "Rounds whose data is there before the wait", job(LLC), rivals, figure("overlap/timely"),
                "%", 100, holds=operator.ge)
    yield bound("overlap/entries", "Entries in those 30 rounds", job(LLC), rivals, figure("overlap/entries", sum),
                "entries", 0)

    mpich = jobs("overlap", ["computing", "overlap"], 2, UNPACED)(ASYNC_MPICH)
    yield bound("async", "MPICH with asynchronous progress and --utility-threads: entries while it computes", mpich, (),
                figure("computing/entries", sum), "entries", 0)
    yield bound("async/calls", "The same, with its calls of MPI", mpich, (), figure("overlap/entries", sum), "entries",
                None)
    yield bound("async/overlap", "Its rounds whose data is there before the wait", mpich, (),
                figure("computing/timely"), "%", None)


def engine_rows() -> Iterator[Row]:
    threads = jobs("uneven", ["uneven"], 2)(FOUR_THREADS)
    queue_pairs = ExchangeOverVerbs("comm/uneven/queue-pairs", FOUR_QUEUE_PAIRS, ("uneven",), 2, OneSided.shape)
    for case, engines in ((threads, "copying threads"), (queue_pairs, "queue pairs")):
        name = f"uneven/{case.stack.name}"
        yield bound(name, f"The busiest of 4 {engines}, against an even share", case, (), figure("uneven/busiest", max),
                    "times", 1.1, counted=case is threads)
        yield bound(f"{name}/by-engines", "Of the bytes, those that the four moved", case, (),
                    figure("uneven/by_engines", min), "%", None, counted=case is threads)


def peer_rows() -> Iterator[Row]:
    job = jobs("peers", ["peers"], 2)
    for metric, title in (("heap", "Heap for each of 10,000 idle peers"), ("resident", "Resident memory for each")):
        yield bound(f"peers/{metric}", title, job(LLC), [job(UCX)], figure(f"peers/{metric}"), "bytes", 100,
                    holds=operator.lt)


def comm_rows(can_count: bool) -> Iterator[Row]:
    if can_count:
        yield from small_message_rows()
    yield from rate_rows()
    if can_count:
        for neighbours in (6, 26):
            yield from halo_rows(neighbours)
        yield from overlap_rows()
    yield from engine_rows()
    yield from peer_rows()
