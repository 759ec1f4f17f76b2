"""Runs a scene's machine code in Unicorn, and records how its threads use the variables that they share."""

import collections
import dataclasses
import functools
import subprocess

import unicorn
from unicorn import arm64_const as arm

BASE, STACKS, STACK_SIZE, GRAIN = 0x400000, 0x40000000, 0x10000, 0x10000
MOST_STEPS = 200_000  # Of one turn.

# The linker puts these there, and whatever else it cannot find at 0.
STAGE = {"stage_share": 0x10, "stage_thread": 0x20, "stage_read": 0x30, "stage_end": 0x40, "stage_pause": 0x50}
THREAD_END = 0x60

YIELD, WFE, WFI = 0xd503203f, 0xd503205f, 0xd503207f
OWN_STATE_READS = (0xd538d080, 0xd5384100)  # MRS of TPIDR_EL1 for the LWK, and of SP_EL0 for Linux.
BARRIER_SCOPES = {9: "ISHLD", 10: "ISHST", 11: "ISH", 13: "LD", 14: "ST", 15: "SY"}  # That reach all CPUs.


class BadScene(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class Variable:
    name: str
    address: int
    size: int
    first_value: int


@dataclasses.dataclass(frozen=True)
class Access:
    variable: Variable
    is_store: bool
    is_exclusive: bool
    is_ordered: bool  # A load that acquires, or a store that releases.
    value: int


@dataclasses.dataclass
class Thread:
    name: str
    next_instruction: int
    own_state: int
    registers: object = None
    misreadings: dict = dataclasses.field(default_factory=dict)
    events: list = dataclasses.field(default_factory=list)  # Each an Access, or a barrier as text.

    def record(self, event):
        """A poll counts once."""
        is_store = isinstance(event, Access) and event.is_store
        if is_store or [event] != self.events[-1:]:
            self.events.append(event)


class Program:
    def __init__(self, path, cross):
        subprocess.run([f"{cross}objcopy", "-O", "binary", path, f"{path}.bin"], check=True)
        with open(f"{path}.bin", "rb") as image:
            self.image = image.read()
        symbols = (line.split() for line in subprocess.check_output([f"{cross}nm", path], text=True).splitlines())
        self.scenes = {words[2].removeprefix("scene_"): int(words[0], 16) for words in symbols
                       if words[1:2] == ["T"] and words[2].startswith("scene_")}

    @functools.cache
    def instruction_at(self, address):
        return int.from_bytes(self.image[address - BASE:address - BASE + 4], "little")


class Run:
    """The threads take turns until none has anything more to store."""

    def __init__(self, program, scene):
        self.variables, self.threads, self.last_values = {}, [], {}
        self._program = program
        self._cpu = unicorn.Uc(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM)
        self._cpu.reg_write(arm.UC_ARM64_REG_CPACR_EL1, 3 << 20)
        self._mapped = set()
        self._after_instruction = collections.deque()
        self._stores = 0
        self._write(BASE, program.image)
        self._write(0, bytes(4))
        self._cpu.hook_add(unicorn.UC_HOOK_MEM_READ_UNMAPPED | unicorn.UC_HOOK_MEM_WRITE_UNMAPPED,
                           lambda _cpu, _kind, address, size, _value, _data: self._map(address, size))
        self._cpu.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, self._on_access)
        self._cpu.hook_add(unicorn.UC_HOOK_CODE, self._on_instruction)

        self._setting = Thread("scene", program.scenes[scene], 0)
        self._give_turn(self._setting, 0)
        stores_before = None
        while self._stores != stores_before:
            stores_before = self._stores
            for number, thread in enumerate(self.threads, 1):
                if thread.next_instruction != THREAD_END:
                    self._give_turn(thread, number)

    def _give_turn(self, thread, number):
        self._thread, self._turn_is_over = thread, False
        if thread.registers:
            self._cpu.context_restore(thread.registers)
        else:
            self._cpu.reg_write(arm.UC_ARM64_REG_SP, STACKS + (number + 1) * STACK_SIZE)
            self._cpu.reg_write(arm.UC_ARM64_REG_LR, THREAD_END)
        try:
            self._cpu.emu_start(thread.next_instruction, 1, count=MOST_STEPS)
        except unicorn.UcError as error:
            raise BadScene(f"{thread.name} at {self._address:#x}: {error}") from error
        if not self._turn_is_over:
            raise BadScene(f"{thread.name} neither pauses nor ends, at {self._address:#x}")
        thread.registers = self._cpu.context_save()

    def _end_turn(self, next_instruction):
        self._thread.next_instruction, self._turn_is_over = next_instruction, True
        self._cpu.emu_stop()

    def _on_instruction(self, cpu, address, _size, _data):
        while self._after_instruction:
            self._after_instruction.popleft()()
        self._address = address
        if address < BASE:
            return self._on_call(address)
        word = self._program.instruction_at(address)
        if word >> 22 != 0xd5000000 >> 22:
            return None
        if word in (YIELD, WFE, WFI):
            return self._end_turn(address + 4)
        if word & 0xfffff0df == 0xd503309f and word >> 8 & 15 in BARRIER_SCOPES:
            self._thread.record(f"{'DMB' if word & 0x20 else 'DSB'} {BARRIER_SCOPES[word >> 8 & 15]}")
        elif word >> 20 == 0xd53 and word & 31 != 31:  # Other system registers read as zero.
            value = self._thread.own_state if word & ~31 in OWN_STATE_READS else 0
            cpu.reg_write(getattr(arm, f"UC_ARM64_REG_X{word & 31}"), value)
        return cpu.reg_write(arm.UC_ARM64_REG_PC, address + 4)

    def _on_call(self, address):
        first, second, third = (self._cpu.reg_read(arm.UC_ARM64_REG_X0 + number) for number in range(3))
        caller = self._cpu.reg_read(arm.UC_ARM64_REG_LR)
        if address in (THREAD_END, STAGE["stage_pause"]):
            return self._end_turn(THREAD_END if address == THREAD_END else caller)
        if address == STAGE["stage_share"]:
            self.variables[second] = Variable(self._text_at(first), second, third, self._value_at(second, third))
        elif address == STAGE["stage_thread"]:
            self.threads.append(Thread(self._text_at(first), second, third))
        elif address == STAGE["stage_read"]:
            self._thread.misreadings[self.variables[first]] = second
        elif address == STAGE["stage_end"]:
            self.last_values[self.variables[first]] = second
        self._cpu.reg_write(arm.UC_ARM64_REG_X0, 0)
        return self._cpu.reg_write(arm.UC_ARM64_REG_PC, caller)

    def _on_access(self, _cpu, kind, address, size, _value, _data):
        for variable in self.variables.values():
            start, end = variable.address, variable.address + variable.size
            if address < end and start < address + size and self._thread is not self._setting:
                if start < address or address + size < end:
                    raise BadScene(f"{self._thread.name} uses a part of {variable.name}")
                self._record(variable, kind == unicorn.UC_MEM_WRITE)

    def _record(self, variable, is_store):
        word = self._program.instruction_at(self._address)
        is_special = word & 0x3f000000 == 0x08000000  # LDXR, LDAXR and LDAR, and the stores like them.
        if is_special and is_store == bool(word & 1 << 22):  # The emulator's STXR also loads.
            return
        thread = self._thread

        def record():
            thread.record(Access(variable, is_store, is_special and not word & 1 << 23,
                                 is_special and bool(word & 1 << 15), self._value_at(variable.address, variable.size)))

        if is_store:
            self._stores += 1
        self._after_instruction.append(record)
        if not is_store and variable in thread.misreadings:
            true_value = bytes(self._cpu.mem_read(variable.address, variable.size))
            self._write(variable.address, thread.misreadings[variable].to_bytes(variable.size, "little"))
            self._after_instruction.append(lambda: self._write(variable.address, true_value))

    def _map(self, address, size):
        for grain in set(range(address // GRAIN, (address + size - 1) // GRAIN + 1)) - self._mapped:
            self._cpu.mem_map(grain * GRAIN, GRAIN)
            self._mapped.add(grain)
        return True

    def _write(self, address, contents):
        self._map(address, len(contents))
        self._cpu.mem_write(address, contents)

    def _value_at(self, address, size):
        self._map(address, size)
        return int.from_bytes(self._cpu.mem_read(address, size), "little")

    def _text_at(self, address):
        start = address - BASE
        return self._program.image[start:self._program.image.index(0, start)].decode()
