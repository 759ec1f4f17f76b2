"""What is run. A case adds samples of some metrics to a system's Result. rows.py judges them."""

import argparse
import collections
import dataclasses
import math
from typing import ClassVar

from machines import COMMAND_LIMIT_S, HELPERS, LWK, PROGRAMS, ROOT, Failure, Machine, Shape, partition_mib, quote

MIB = 1 << 20


@dataclasses.dataclass
class Result:
    samples: dict = dataclasses.field(default_factory=lambda: collections.defaultdict(list))
    profile: collections.Counter = dataclasses.field(default_factory=collections.Counter)
    moves: collections.Counter = dataclasses.field(default_factory=collections.Counter)  # Of cache lines.
    crossings: dict = dataclasses.field(default_factory=lambda: collections.defaultdict(collections.Counter))
    profiled_operations: int = 0
    checked_windows: int = 0
    disagreements: list = dataclasses.field(default_factory=list)
    failure: str = ""

    def add(self, **values):
        for metric, value in values.items():
            self.samples[metric].append(value)


def by_sample(windows):
    """The Nth windows of all CPUs make the Nth sample."""
    by_cpu = collections.defaultdict(list)
    for window in windows:
        by_cpu[window["cpu"]].append(window)
    return list(zip(*(by_cpu[cpu] for cpu in sorted(by_cpu))))


def join_counts(machine, windows, result):
    """Adds the plugin's counts to the windows that the program printed. Returns the plugin's stretches."""
    logged = machine.counted()
    if logged is None:
        return []
    counts = [record for record in logged if "cpu" in record]
    if sorted(record["cpu"] for record in counts) != sorted(window["cpu"] for window in windows):
        raise Failure(f"the program printed {len(windows)} windows, and the plugin saw {len(counts)}, or on other CPUs")
    for printed, seen in zip(by_sample(windows), by_sample(counts)):
        for window, count in zip(printed, seen):
            window.update(count)
    stretches = [record for record in logged if "profile" in record]
    for stretch in stretches:
        for address, runs in stretch["profile"]:
            result.profile[address] += runs
    return stretches


def mpirun(ranks: int, *transport: str) -> list[object]:
    return ["mpirun.openmpi", "--allow-run-as-root", "-H", f"localhost:{ranks}", "--bind-to", "none",
            *(transport or ("--mca", "pml", "ob1", "--mca", "btl", "self,vader")), "--mca", "oob_tcp_if_include", "lo",
            "-np", ranks]


def check_agreement(windows, result):
    """An interrupt that finds the core in the kernel is no entry, so interrupts only bound the count."""
    for window in windows:
        if window["lwk"] and "entries" in window:
            least = window["lwk"]["syscalls"] + window["lwk"]["faults"]
            result.checked_windows += 1
            if not least <= window["entries"] <= least + window["lwk"]["interrupts"]:
                result.disagreements.append(window)


def profile_command(machine, result, *command):
    """Runs it twice from Linux, and profiles the second run on all CPUs. Its output must not be JSON."""
    words = ["/usr/bin/taskset", "-c", *machine.run("taskset -pc $$ | sed 's/.* //'"), *command]
    join_counts(machine, machine.records(quote(PROGRAMS / "measure", 1, 1, 1, 1, "spawn", *words)), result)
    result.profiled_operations += 1


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    cores = 2
    shape = Shape()
    needs_fresh_boot = False
    has_profile = False  # Even where only its time is judged.

    def runs_on(self, system):
        return True

    def run(self, machine, options, result):
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class Operation(Case):
    """programs/measure. Every metric is for one operation, which `sides` workers may share."""

    operation: str
    count: int
    processes: int = 1
    threads: int = 1
    sides: int = 1
    samples: int = 9
    has_profile = True

    @property
    def cores(self):
        return max(2, self.processes * self.threads)

    def command(self, machine):
        return [*machine.launcher, *self.measure(), *self.operation.split()]

    def measure(self):
        return [PROGRAMS / "measure", self.processes, self.threads, self.samples, self.count]

    def operations_in(self, sample):
        return self.count * len(sample) / self.sides

    def run(self, machine, options, result):
        windows = machine.records(quote(*self.command(machine)))
        if len(windows) != self.processes * self.threads * self.samples:
            raise Failure(f"{self.name} printed {len(windows)} windows")
        join_counts(machine, windows, result)
        for sample in by_sample(windows):
            if "instructions" in sample[0]:
                operations = self.operations_in(sample)
                result.profiled_operations += operations
                totals = {key: sum(window[key] for window in sample) for key in ("instructions", "entries", "repeats")}
                for key in sample[0]["lwk"] or ():
                    totals[key] = sum(window["lwk"][key] for window in sample)
                result.add(**{key: total / operations for key, total in totals.items()})
            else:
                result.add(ns=sum(window["ns"] for window in sample) / len(sample) / self.count)
        self.check(windows, result)

    def check(self, windows, result):
        check_agreement(windows, result)


class RoundTrip(Operation):
    """A thread that finds its turn has come does not wait. So a round trip is counted for every four entries."""

    def operations_in(self, sample):
        return sum(window["entries"] for window in sample) / 4


class InCrowd(Operation):
    """Needs more mappings than Linux allows by default."""

    def command(self, machine):
        return [HELPERS / "with-many-mappings", *super().command(machine)]


class Spawn(Operation):
    """A new program's first instruction may fault, which the LWK counts and the plugin cannot see."""

    def check(self, windows, result):
        pass


class Launch(Spawn):
    """Starts the program from Linux, as a shell does."""

    def command(self, machine):
        if not machine.on_lwk:
            return super().command(machine)
        spawn, program = self.operation.split()
        return [*self.measure(), spawn, *machine.run("command -v mcexec"), program]


@dataclasses.dataclass(frozen=True)
class Silence(Case):
    """One or two ranks compute. The third core maps and unmaps, and Linux's own cores are kept busy."""

    ranks: int
    cores = 3

    def run(self, machine, options, result):
        def on_core(index):
            return ["env", f"OMPI_COMM_WORLD_LOCAL_RANK={index}", f"OMPI_COMM_WORLD_LOCAL_SIZE={self.cores}"]

        share = [*machine.launcher, "-n", self.cores]
        neighbour = [*on_core(2), *share, PROGRAMS / "measure", 1, 1, 1, 4_000_000_000, "map-64k"]
        program = [*on_core(0), *share, PROGRAMS / "compute"]
        if self.ranks > 1:
            program = [*mpirun(self.ranks), *share, PROGRAMS / "compute-mpi"]
        records = machine.records(f"""
            {quote(*neighbour)} &
            trap 'kill $! || exit; wait' EXIT
            sleep 2
            {quote(*program, options.seconds)} | {quote(HELPERS / "disturb", self.ranks)}""")

        windows = [record for record in records if "cpu" in record]
        if len(windows) != self.ranks:
            raise Failure(f"{self.name} printed {len(windows)} windows")
        join_counts(machine, windows, result)
        check_agreement(windows, result)
        result.profiled_operations += 1
        result.add(**{record["disturbance"]: record["rounds"] for record in records if "disturbance" in record})
        if "entries" in windows[0]:
            result.add(**{key: max(window[key] for window in windows) for key in ("entries", "instructions")})
        elif machine.on_lwk:
            result.add(entries=max(sum(window["lwk"][key] for key in ("syscalls", "faults", "interrupts"))
                                   for window in windows))


class Workload(Case):
    """A script of test/workloads, from start to end. A first run brings its files into memory."""

    has_profile = True

    def command(self, machine: Machine, length: int) -> list[object]:
        launcher = " ".join(str(word) for word in machine.launcher)
        script = ROOT / "test/workloads" / self.name.split("/")[-1]
        return ["env", f"LAUNCH={launcher}", f"LENGTH={length}", f"TIMEOUT={COMMAND_LIMIT_S}", script]

    def seconds(self, machine: Machine, length: int) -> float:
        times = machine.run(f"echo $EPOCHREALTIME; {quote(*self.command(machine, length))}; echo $EPOCHREALTIME")
        return float(times[-1].replace(",", ".")) - float(times[0].replace(",", "."))

    def warm_up(self, machine: Machine) -> None:
        command = quote(*self.command(machine, 1))
        if command not in machine.warmed_by:
            machine.run(command)
            machine.warmed_by.add(command)

    def run(self, machine, options, result):
        if machine.counts:
            profile_command(machine, result, *self.command(machine, 1))
        else:
            self.warm_up(machine)
            result.add(ns=self.seconds(machine, 1) * 1e9)


class LongWorkload(Workload):
    """Runs once on each system. The first finds a length that takes long enough, and the others use the same."""

    has_profile = False
    lengths: ClassVar[dict[str, int]] = {}

    def lengthen(self, machine: Machine, least_seconds: int) -> float:
        """The start takes a fixed time, so each guess comes from the last two runs."""
        shorter, shorter_seconds = 1, self.seconds(machine, 1)
        length = 3
        while (seconds := self.seconds(machine, length)) < least_seconds:
            seconds_a_step = max((seconds - shorter_seconds) / (length - shorter), seconds / length / 10)
            shorter, shorter_seconds = length, seconds
            length += math.ceil((1.15 * least_seconds - seconds) / seconds_a_step)
        self.lengths[self.name] = length
        return seconds

    def run(self, machine: Machine, options: argparse.Namespace, result: Result) -> None:
        if result.samples:
            return
        self.warm_up(machine)
        length = self.lengths.get(self.name)
        seconds = self.seconds(machine, length) if length else self.lengthen(machine, options.long_seconds)
        result.add(ns=seconds * 1e9, length=self.lengths[self.name])


class LwkCase(Case):
    needs_fresh_boot = True

    def runs_on(self, system):
        return system == LWK


class OwnMemory(LwkCase):
    """What a newly booted LWK does not offer to programs."""

    def run(self, machine, options, result):
        [listed] = machine.run("ihkosctl 0 query_free_mem")
        free = sum(int(item.split("@")[0]) for item in listed.split(","))
        result.add(mib=partition_mib(self.cores) - free / MIB)


@dataclasses.dataclass(frozen=True)
class LinuxLoad(LwkCase):
    """All that Linux does beside the LWK, its own idle work included."""

    computing: bool

    def run(self, machine, options, result):
        seconds = min(options.seconds, 10)
        program = [*machine.launcher, PROGRAMS / "compute", seconds + 2] if self.computing else ["true"]
        [load] = machine.records(f"{quote(*program)} | {quote(HELPERS / 'linux-load', seconds)}")
        result.add(percent=100 * load["busy"] / load["ticks"])
