"""Where the benchmarks run: a shell in a guest or on this machine, with Linux or the LWK on some CPUs."""

import contextlib
import dataclasses
import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HOST_ARCH = os.uname().machine.replace("aarch64", "arm64")
ARCH = os.environ.get("NAGI_ARCH") or HOST_ARCH
GNU_ARCH = ARCH.replace("arm64", "aarch64")
BUILD = Path(os.environ.get("NAGI_BUILD", ROOT / "build" / ("" if ARCH == HOST_ARCH else ARCH))).resolve()
PROGRAMS = BUILD / "test/bench"
HELPERS = ROOT / "test/bench/helpers"
LWK = "lwk"
TUNED = ("tuned", "linux")  # The best Linux of each place.
COMMAND_LIMIT_S = 900
CARD_MIB = 1280  # For the usual partition, and the copies of files.
WARDEN = 0  # QEMU's number for that CPU of a card. The cores follow it.


class Failure(Exception):
    """A measurement could not be made."""


@dataclasses.dataclass(frozen=True, order=True)
class Shape:
    """What a case needs beyond an ordinary guest. With two nodes, each has one measured CPU and one of Linux's."""

    nodes: int = 1
    options: tuple[str, ...] = ()  # For test/vm.
    paced: bool = False  # While it is counted: polls then last as many instructions as on a real machine.
    faithful: bool = True  # Otherwise it takes test/vm's shortcuts.
    copies_by_words: bool = False  # The CPU has no ERMS, which QEMU emulates a byte at a time.
    has_neighbour: bool = False  # A second guest like it, at the other end of its eth0.
    card: bool = False  # The measured CPUs are a card's.
    read_delay_ns: int = 0  # For each read across its link, while it is timed.


def quote(*words):
    return shlex.join(str(word) for word in words)


def cpu_list(cpus):
    return ",".join(str(cpu) for cpu in sorted(cpus))


def plugin(name, **arguments):
    return ",".join([f"-plugin {PROGRAMS}/{name}.so", *(f"{key}={value}" for key, value in arguments.items())])


def binutil(name):
    return f"{GNU_ARCH}-linux-gnu-{name}"


def partition_mib(cores):
    return 1024 if cores <= 4 else min(256 * cores, 2048)


class Machine:
    """A root shell, and the CPUs on which `launcher` puts programs."""

    def __init__(self, system, shell, cpus, plugin_log=None):
        self.on_lwk = system == LWK
        self.cpus = cpus
        self.counts = plugin_log is not None
        self.launcher = ["mcexec"] if self.on_lwk else [HELPERS / "pin", cpu_list(cpus)]
        self.warmed_by: set[str] = set()  # Commands whose files are in memory.
        self.neighbour: Machine  # If its shape has one.
        self._shell = shell
        self._plugin_log = plugin_log
        self._nodes = ()

    def run(self, script):
        """The lines that the script printed."""
        end = "-- status "
        command = quote("timeout", "-vk10", COMMAND_LIMIT_S, "bash", "-o", "pipefail", "-ec", script)
        self.tell(f"{command} </dev/null 2>&1; printf '\\n%s%d\\n' '{end}' $?")
        lines = []
        for line in self._shell.stdout:
            if line.startswith(end):
                if line != f"{end}0\n":
                    raise Failure("\n".join([f"status {line[len(end):-1]} from: {script}", *lines[-20:]]))
                return lines
            if line.strip():
                lines.append(line.rstrip())
        raise Failure(f"the machine stopped during: {script}")

    def tell(self, line):
        with contextlib.suppress(BrokenPipeError):  # The next read names the cause.
            os.write(self._shell.stdin.fileno(), f"{line}\n".encode())

    def records(self, script):
        """The lines of JSON that the script printed."""
        return [json.loads(line) for line in self.run(script) if line.startswith("{")]

    def counted(self):
        """What the plugin has logged since the last call, or None where there is no plugin."""
        return self._plugin_log and [json.loads(line) for line in self._plugin_log.readlines()]

    def claim_cpus(self, other_cpus, nodes):
        self._nodes = nodes
        if self.on_lwk:
            self._boot(partition_mib(len(self.cpus)))
        else:
            self.tell(f"taskset -pc {cpu_list(other_cpus)} $$ >/dev/null")

    @contextlib.contextmanager
    def partition_of(self, mib):
        """Boots the LWK again with so much memory, and afterwards as it was."""
        self.run("mcstop+release.sh")
        self._boot(mib)
        yield
        self.run("mcstop+release.sh")
        self._boot(partition_mib(len(self.cpus)))

    def _boot(self, mib):
        memory = ",".join(f"{mib // len(self._nodes)}M@{node}" for node in self._nodes)
        self.run(quote("mcreboot.sh", "-c", cpu_list(self.cpus), "-m", memory))


class CardMachine(Machine):
    """The shell is the host's, and the CPUs are the card's."""

    def __init__(self, shell, cpus, plugin_log, traffic_log):
        super().__init__(LWK, shell, cpus, plugin_log)
        self._traffic_log = traffic_log

    def counted(self):
        records = super().counted()
        return records and [record | {"cpu": record["cpu"] - WARDEN - 1} if "cpu" in record else record
                            for record in records]

    def crossed(self):
        """For each stretch since the last call, the tallies of what has crossed the link."""
        return [json.loads(line) for line in self._traffic_log.readlines()]

    def _boot(self, mib):
        self.run(quote("mcreboot.sh", "--device", 1, "-c", cpu_list(self.cpus), "-m", f"{mib}M"))


@contextlib.contextmanager
def shell(*command, stderr=None):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, text=True,
                          errors="replace", cwd=ROOT, env=os.environ | {"NAGI_BUILD": str(BUILD)}) as process:
        try:
            yield process
        except BaseException:
            process.terminate()
            raise
        process.communicate()
        if process.returncode:
            raise Failure(f"{command[0]} ended with status {process.returncode}")


class Guests:
    """A new guest for each visit. Linux keeps CPUs 0 and 1, and the rest are measured."""

    systems = ("default", "tuned", LWK)
    can_count = True

    def __init__(self, kernel, faithful=True, may_pace=True, cpu_model=None):
        self.kernel = kernel
        self.cpu_model = cpu_model
        self.may_pace = may_pace
        self.faithful = faithful

    def can_time(self, cores, shape):
        return cores <= len(os.sched_getaffinity(0))

    def describe(self):
        version = subprocess.check_output([f"qemu-system-{GNU_ARCH}", "--version"], text=True).splitlines()[0]
        release = (BUILD / "linux" / self.kernel / "release").read_text().strip()
        return f"Linux {release} in {version.split(' (')[0]}" + f", as {self.cpu_model}" * bool(self.cpu_model)

    @contextlib.contextmanager
    def visit(self, system, cores, counting, shape):
        if shape.card:
            with self.host_and_card(cores, counting, shape) as machine:
                machine.claim_cpus((), [0])
                yield machine
            return
        if not shape.has_neighbour:
            with self._guest(system, cores, counting, shape) as machine:
                yield machine
            return
        with tempfile.TemporaryDirectory(prefix="nagi-bench.") as folder:
            def linked(number):
                link = f"stream,id=link,server={'on' if number == 1 else 'off'},addr.type=unix,addr.path={folder}/link"
                card = f"virtio-net-pci,netdev=link,romfile=,mac=02:00:00:00:00:0{number}"
                return self._guest(system, cores, counting, shape, "--qemu", f"-netdev {link} -device {card}")

            with linked(1) as machine:
                machine.run("true")  # Its socket is there once it has booted.
                with linked(2) as machine.neighbour:
                    yield machine

    @contextlib.contextmanager
    def host_and_card(self, cores, counting, shape, stderr=None):
        """The module is not yet loaded."""
        options = ["--kernel", self.kernel, "--cpus", "2", "--mem", "2048", "--card", f"{cores},{CARD_MIB}",
                   "--timeout", "3600"]
        with (tempfile.NamedTemporaryFile("r", prefix="nagi-bench.") as log,
              tempfile.NamedTemporaryFile("r", prefix="nagi-bench.") as traffic,
              tempfile.NamedTemporaryFile(prefix="nagi-bench.") as ledger):
            for side, option in (("host", "--qemu"), ("card", "--card-qemu")):
                if counting:
                    options += [option, plugin("traffic", side=side, ledger=ledger.name, log=traffic.name)]
                elif shape.read_delay_ns:
                    options += [option, plugin("slow-reads", side=side, ns=shape.read_delay_ns)]
            options += ["--card-qemu", plugin("counter", log=log.name)] * counting
            with shell("env", "NAGI_VM_ACCEL=tcg", ROOT / "test/vm", *options, "--", "bash", stderr=stderr) as guest:
                yield CardMachine(guest, range(cores), log if counting else None, traffic)

    @contextlib.contextmanager
    def _guest(self, system, cores, counting, shape, *more_options):
        cpus = range(2, 2 + cores) if shape.nodes == 1 else (1, 3)
        options = ["--kernel", self.kernel, "--cpus", str(2 + cores), "--mem", str(2048 + partition_mib(cores)),
                   "--timeout", "3600", "--numa", str(shape.nodes), *shape.options, *more_options,
                   *["--cpu-model", self.cpu_model] * bool(self.cpu_model),
                   *["--faithful"] * (self.faithful and shape.faithful),
                   *["--qemu", "-global x86_64-cpu.erms=off"] * (shape.copies_by_words and ARCH == "x86_64")]
        if system == "tuned":
            isolated = cpu_list(cpus)
            options += ["--append", f"nohz_full={isolated} isolcpus={isolated} rcu_nocbs={isolated}"
                        + " tsc=nowatchdog" * (ARCH == "x86_64")]
        with tempfile.NamedTemporaryFile("r", prefix="nagi-bench.") as log:
            runner = [ROOT / "test/vm"]
            if counting:
                paced = shape.paced and self.may_pace
                counter = plugin("counter", log=log.name) + ",paced=on" * paced
                runner = ["env", "NAGI_VM_ACCEL=tcg", *runner, "--qemu", counter]
                options += ["--paced"] * paced
            with shell(*runner, *options, "--", "bash") as guest:
                machine = Machine(system, guest, cpus, log if counting else None)
                machine.claim_cpus(set(range(2 + cores)) - set(cpus), range(shape.nodes))
                yield machine


class ThisMachine:
    """Linux as it was booted, and an LWK on the same CPUs."""

    systems = ("linux", LWK)
    can_count = False

    def __init__(self, cpus):
        self.cpus = cpus

    def can_time(self, cores, shape):
        return cores <= len(self.cpus) and shape.nodes == 1 and not shape.options and not shape.has_neighbour

    def describe(self):
        return f"Linux {os.uname().release}, booted with `{Path('/proc/cmdline').read_text().strip()}`"

    @contextlib.contextmanager
    def visit(self, system, cores, counting, shape):
        assert not counting and self.can_time(cores, shape)
        cpus = self.cpus[:cores]
        node = next(Path(f"/sys/devices/system/cpu/cpu{cpus[0]}").glob("node[0-9]*")).name.removeprefix("node")
        environment = ["env", f"PATH={BUILD}/bin:{os.environ['PATH']}"]
        try:
            with shell(*environment, "bash") as local:
                machine = Machine(system, local, cpus)
                machine.claim_cpus(os.sched_getaffinity(0) - set(cpus), [node])
                yield machine
        finally:
            if system == LWK:
                subprocess.run([*environment, "mcstop+release.sh", "-k"], check=True)
