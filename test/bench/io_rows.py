"""The rows for --parallel-io and for devices. Their guests have two nodes, or an IOMMU."""

import operator

from cases import Case, check_agreement, join_counts, profile_command
from machines import ARCH, PROGRAMS, ROOT, Failure, Shape, quote
from rows import Row, median, quotient

DEVICES = ROOT / "test/guest/devices"
FIELD_MIB = 64
TRANSFERS = {"write": "Writing a new file", "overwrite": "Overwriting it", "read": "Reading it"}
WITH_EDU = Shape(options=("--append", "intel_iommu=on", "--qemu",
                          "-machine kernel-irqchip=split -device intel-iommu,intremap=on -device edu"))


class Results(Case):
    """programs/results, on tmpfs. The LWK runs it both with the option and without."""

    shape = Shape(nodes=2)
    has_profile = True

    def run(self, machine, options, result):
        for prefix, flags in (("", ["--parallel-io"]), ("unsplit_", [])) if machine.on_lwk else (("", []),):
            command = ["env", "OMP_PROC_BIND=true", "OMP_WAIT_POLICY=passive", *machine.launcher, *flags,
                       PROGRAMS / "results", "/dev/shm", FIELD_MIB, 5]
            if machine.counts:
                profile_command(machine, result, "sh", "-c", f"{quote(*command)} >/dev/null")
                return
            for record in machine.records(quote(*command)):
                result.add(**{prefix + metric: value for metric, value in record.items()})


class Dma(Case):
    shape = WITH_EDU

    def run(self, machine, options, result):
        program = quote(*machine.launcher, PROGRAMS / "dma", 5)
        windows = machine.records(f"EDU=$({quote(DEVICES / 'bind-edu')}) {program}")
        join_counts(machine, windows, result)
        check_agreement(windows, result)
        result.profiled_operations += len(windows)
        for window in windows:
            metric = "entries" if "entries" in window else "ns"
            result.add(**{metric: window[metric]})


class Verbs(Case):
    """ib_write_bw between two cores, over soft RoCE."""

    shape = WITH_EDU  # This keeps the RDMA modules out of the other rows' guests.

    def run(self, machine, options, result):
        def side(index):
            return quote("env", f"OMPI_COMM_WORLD_LOCAL_RANK={index}", "OMPI_COMM_WORLD_LOCAL_SIZE=2",
                         *machine.launcher, "-n", 2, "ib_write_bw", "-d", "rxe0", "-x", 1, "-F", "-n", 200,
                         "--output", "bandwidth")

        lines = machine.run(f"""
            {quote(DEVICES / "soft-roce")}
            {side(0)} >/dev/null &
            until ss -Hltn | grep -q :18515; do kill -0 $!; sleep 0.2; done
            {side(1)} 192.0.2.1
            wait $!""")
        try:
            result.add(rate=float(lines[-1]))
        except (IndexError, ValueError) as error:
            raise Failure(f"ib_write_bw printed {lines}") from error


def io_rows():
    results = (Results("parallel-io"),)
    yield Row("parallel-io/local", f"Bytes copied on their own node, of {FIELD_MIB} MiB on two", results,
              lambda result: median(result, "local"), "%", 95, against_linux=False, holds=operator.ge)
    for name, title in TRANSFERS.items():
        yield Row(f"parallel-io/{name}", title, results,
                  lambda result, name=name: quotient(FIELD_MIB * 1e9, median(result, name)), "MiB/s", 1.0,
                  holds=operator.ge)
        yield Row(f"parallel-io/{name}/gain", "The same, against the LWK without the option", results,
                  lambda result, name=name: quotient(median(result, f"unsplit_{name}"), median(result, name)),
                  "times", 1.0, against_linux=False, holds=operator.ge)
    if ARCH == "x86_64":
        yield Row("devices/dma", "DMA out and back through VFIO, polled", (Dma("devices/dma"),),
                  lambda result: median(result, "entries"), "entries", 0, counted=True, against_linux=False)
    yield Row("devices/verbs", "ib_write_bw of 64 KiB over soft RoCE", (Verbs("devices/verbs"),),
              lambda result: median(result, "rate"), "MiB/s", 0.9, holds=operator.ge)
