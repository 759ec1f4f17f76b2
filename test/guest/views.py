"""Checks what a process reads about itself against what it did. Prints a name, a tab, and "true" or why not."""

import ctypes
import mmap
import os
import resource
import signal
import sys
import _thread
import time

MIB = 1 << 20
libc = ctypes.CDLL(None)
checks = []


def check(function):
    checks.append(function)


def expect(got, wanted):
    assert got == wanted, f"got {got!r}, wanted {wanted!r}"


def near(got, wanted, margin):
    assert abs(got - wanted) <= margin, f"got {got}, wanted {wanted} within {margin}"


def read(path):
    with open(path, encoding="utf-8") as file:
        return file.read()


def table(path):
    return {key: value.strip() for key, _, value in (line.partition(":") for line in read(path).splitlines())}


def size(key, path="/proc/self/status"):
    return int(table(path)[key].split()[0]) * 1024


def stat_field(number, path="/proc/self/stat"):
    return read(path).rpartition(")")[2].split()[number - 3]


def mappings(path="/proc/self/maps"):
    rows = [line.split(maxsplit=5) + [""] for line in read(path).splitlines()]
    return [(*(int(edge, 16) for edge in row[0].split("-")), row[1], row[5]) for row in rows]


def mapping_at(address, path="/proc/self/maps"):
    return next(mapping for mapping in mappings(path) if mapping[0] <= address < mapping[1])


def address_of(memory):
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def filled(length):
    """Private memory that Linux has written to, and so has seen."""
    memory = mmap.mmap(-1, length, flags=mmap.MAP_PRIVATE)
    with open("/dev/zero", "rb", buffering=0) as zeros:
        expect(zeros.readinto(memory), length)
    return memory


@check
def maps_names_the_program_and_nothing_of_the_proxy():
    names = {mapping[3] for mapping in mappings()}
    expect({"[heap]", "[stack]", "[vdso]", os.path.realpath(sys.executable)} - names, set())
    expect([name for name in names if "nagi-" in name or name.endswith(("mcexec", "proxy"))], [])


@check
def maps_follows_mprotect():
    memory = filled(3 * mmap.PAGESIZE)
    middle = address_of(memory) + mmap.PAGESIZE
    expect(libc.mprotect(ctypes.c_void_p(middle), mmap.PAGESIZE, mmap.PROT_READ), 0)
    expect(mapping_at(middle), (middle, middle + mmap.PAGESIZE, "r--p", ""))


@check
def glibc_finds_the_first_stack():
    attributes, low, length = ctypes.create_string_buffer(64), ctypes.c_size_t(), ctypes.c_size_t()
    expect(libc.pthread_getattr_np(ctypes.c_size_t(_thread.get_ident()), attributes), 0)
    libc.pthread_attr_getstack(attributes, ctypes.byref(low), ctypes.byref(length))
    expect(mapping_at(low.value + length.value - 1)[3], "[stack]")
    first_frame, arguments = int(stat_field(28)), int(stat_field(48))
    expect(mapping_at(first_frame), mapping_at(arguments))
    near(length.value, resource.getrlimit(resource.RLIMIT_STACK)[0], MIB)


@check
def the_sizes_agree():
    mapped = sum(end - start for start, end, _, name in mappings() if name != "[vsyscall]")
    statm = [int(pages) * mmap.PAGESIZE for pages in read("/proc/self/statm").split()]
    for other in size("VmSize"), statm[0], int(stat_field(23)):
        near(other, mapped, 2 * MIB)
    for other in statm[1], int(stat_field(24)) * mmap.PAGESIZE, size("Rss", "/proc/self/smaps_rollup"):
        near(other, size("VmRSS"), 3 * MIB)


@check
def resident_memory_counts_once_and_leaves_a_peak():
    before = size("VmRSS")
    with filled(32 * MIB):
        near(size("VmRSS") - before, 32 * MIB, 4 * MIB)
    near(size("VmRSS"), before, 4 * MIB)
    near(size("VmHWM") - before, 32 * MIB, 6 * MIB)


@check
def numa_maps_shows_a_binding():
    memory = mmap.mmap(-1, 4 * MIB, flags=mmap.MAP_PRIVATE)
    start, bind, move = address_of(memory), 2, 2
    mbind = {"x86_64": 237, "aarch64": 235}[os.uname().machine]
    arguments = [ctypes.c_size_t(number) for number in (mbind, start, 4 * MIB, bind)]
    expect(libc.syscall(*arguments, ctypes.byref(ctypes.c_ulong(0b10)), ctypes.c_ulong(64), move), 0)
    memory.write(bytes(4 * MIB))
    line = next(line for line in read("/proc/self/numa_maps").splitlines() if line.startswith(f"{start:x} "))
    pages = 4 * MIB // mmap.PAGESIZE
    expect({"bind:1", f"anon={pages}", f"N1={pages}"} - set(line.split()), set())


@check
def only_the_programs_locks_show():
    expect((size("VmLck"), size("Locked", "/proc/self/smaps_rollup")), (0, 0))
    memory = filled(MIB)
    expect(libc.mlock(ctypes.c_void_p(address_of(memory)), MIB), 0)
    expect((size("VmLck"), size("Locked", "/proc/self/smaps_rollup")), (MIB, MIB))


@check
def each_thread_has_its_own_cpu_and_state():
    allowed, tids, done = os.sched_getaffinity(0), [], _thread.allocate_lock()
    done.acquire()
    _thread.start_new_thread(lambda: tids.append(_thread.get_native_id()) or done.acquire(), ())
    while not tids:
        time.sleep(0.01)
    other = f"/proc/self/task/{tids[0]}"
    os.sched_setaffinity(tids[0], {min(allowed)})
    os.sched_setaffinity(0, {max(allowed)})
    expect(table(f"{other}/status")["Cpus_allowed_list"], str(min(allowed)))
    expect(table("/proc/thread-self/status")["Cpus_allowed_list"], str(max(allowed)))
    expect((stat_field(3), stat_field(39)), ("R", str(max(allowed))))
    while stat_field(3, f"{other}/stat") != "S":
        time.sleep(0.01)
    done.release()
    os.sched_setaffinity(0, allowed)


@check
def a_parent_sees_its_child_work():
    reader, writer = os.pipe()
    before = size("RssAnon")
    child = os.fork()
    if child == 0:
        memory = filled(16 * MIB)
        while time.process_time() < 0.3:
            pass
        os.write(writer, str(address_of(memory)).encode())
        while True:
            pass
    try:
        expect(mapping_at(int(os.read(reader, 32)), f"/proc/{child}/maps")[2:], ("rw-p", ""))
        near(size("RssAnon", f"/proc/{child}/status") - before, 16 * MIB, 4 * MIB)
        expect(stat_field(3, f"/proc/{child}/stat"), "R")
        for path in f"/proc/{child}/stat", f"/proc/{child}/task/{child}/stat":
            ticks = int(stat_field(14, path)) + int(stat_field(15, path))
            assert ticks >= 28, f"{path} has {ticks} ticks"
    finally:
        os.kill(child, signal.SIGKILL)
        os.wait()


@check
def a_busy_cpu_shows_in_a_file_that_stays_open():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    file = os.open("/proc/stat", os.O_RDONLY)

    def busy_ticks():
        os.lseek(file, 0, os.SEEK_SET)
        rows = [line.split() for line in os.read(file, 65536).decode().splitlines()]
        return next(int(row[1]) + int(row[3]) for row in rows if row[0] == f"cpu{max(allowed)}")

    before = busy_ticks()
    while busy_ticks() < before + 10:
        pass
    os.sched_setaffinity(0, allowed)


@check
def sysinfo_agrees_with_meminfo_and_the_nodes():
    nodes = [size(f"Node {node} MemTotal", f"/sys/devices/system/node/node{node}/meminfo") for node in (0, 1)]
    expect(os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE, size("MemTotal", "/proc/meminfo"))
    expect(sum(nodes), size("MemTotal", "/proc/meminfo"))


@check
def caught_signals_are_the_programs():
    signal.signal(signal.SIGUSR1, print)
    caught = {signal.SIGINT, signal.SIGUSR1, signal.SIGALRM}
    expect(int(table("/proc/self/status")["SigCgt"], 16) & 0x7FFFFFFF, sum(1 << number - 1 for number in caught))


@check
def limits_are_the_programs():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 32, 1 << 33))
    line = next(line for line in read("/proc/self/limits").splitlines() if "address space" in line)
    expect(line.split()[3:], [str(1 << 32), str(1 << 33), "bytes"])


def give_up(*_):
    raise TimeoutError("it never came true")


signal.signal(signal.SIGALRM, give_up)
for function in checks:
    signal.alarm(60)
    try:
        function()
        verdict = "true"
    except (AssertionError, OSError, StopIteration) as error:
        verdict = repr(error)
    print(function.__name__.replace("_", " "), verdict, sep="\t", flush=True)
