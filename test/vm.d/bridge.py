#!/usr/bin/python3
"""Joins the guest and its card, and is the card's power and reset line. ihk/abi/stub.h has the contract.

It is an ivshmem server that gives each side the other's memory. In the job's folder it makes SIDE.ram and
SIDE.socket for both, then card.ready once the stub waits, and it takes the faults that a test writes to `card`."""

import argparse
import contextlib
import mmap
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

MIB, GIB = 1 << 20, 1 << 30
HOST, CARD, RESET = range(3)
BOARD_ADDRESS, STUB_ADDRESS = 0x1F0000, 0x1F1000
BOARD_MAGIC, STUB_MAGIC = b"NAGI-BRD", b"NAGI-STB"
PROTOCOL_VERSION, MEMORY_FOLLOWS = 0, -1
LOOK_SECONDS, BOOT_SECONDS = 0.05, 60


def new_doorbell() -> int:
    return os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)


def silence(doorbell: int) -> None:
    with contextlib.suppress(BlockingIOError):
        os.eventfd_read(doorbell)


class Side:
    """One machine's memory, doorbells and socket. They outlive its QEMU."""

    def __init__(self, job: Path, name: str, size: int, vectors: int) -> None:
        self.size = size
        self.memory = os.memfd_create(f"{name}.ram")
        # An aperture's size is a power of two. The firmware puts one of 1 GiB or more above all memory.
        os.ftruncate(self.memory, max(GIB, 1 << (size - 1).bit_length()))
        (job / f"{name}.ram").symlink_to(f"/proc/{os.getpid()}/fd/{self.memory}")
        self.doorbells = [new_doorbell() for _ in range(vectors)]
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(job / f"{name}.socket"))
        self.listener.listen()
        self.connection: socket.socket | None = None

    def welcome(self, own_id: int, other: "Side", peers: dict[int, list[int]]) -> None:
        if self.connection:
            self.connection.close()
        self.connection = self.listener.accept()[0]
        messages: list[tuple[int, list[int]]] = [(PROTOCOL_VERSION, []), (own_id, []), (MEMORY_FOLLOWS, [other.memory])]
        for peer, doorbells in (peers | {own_id: self.doorbells}).items():
            messages += [(peer, [doorbell]) for doorbell in doorbells]
        with contextlib.suppress(ConnectionError):
            for number, files in messages:
                socket.send_fds(self.connection, [struct.pack("<q", number)], files)


class Bridge:
    def __init__(self, job: Path, host: Side, card: Side, command: list[str]) -> None:
        self.job, self.host, self.card, self.command = job, host, card, command
        self.memory = mmap.mmap(card.memory, card.size)
        self.reset_line = new_doorbell()
        self.qemu = self.power_on()

    def power_on(self) -> subprocess.Popen[bytes]:
        # A q35 machine whose memory would reach its devices moves all but 2 GiB above them.
        low = self.host.size if self.host.size < 2816 * MIB else 2 * GIB
        board = struct.pack("<8s3Q", BOARD_MAGIC, low, self.host.size - low, 1)
        for doorbell in self.card.doorbells:
            silence(doorbell)
        self.memory[STUB_ADDRESS:STUB_ADDRESS + mmap.PAGESIZE] = bytes(mmap.PAGESIZE)
        self.memory[BOARD_ADDRESS:BOARD_ADDRESS + len(board)] = board
        return subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *self.command])

    def power_off(self) -> None:
        self.qemu.kill()
        self.qemu.wait()

    def vanish(self) -> None:
        self.power_off()
        ones = b"\xff" * MIB
        for start in range(0, self.card.size, MIB):
            self.memory[start:start + MIB] = ones

    def take_fault(self) -> None:
        request = self.job / "card"
        if not request.exists() or not (line := request.read_text(errors="replace")).endswith("\n"):
            return
        match line.strip():
            case "die":
                self.power_off()
            case "vanish":
                self.vanish()
            case "freeze":
                self.qemu.send_signal(signal.SIGSTOP)
            case "thaw":
                self.qemu.send_signal(signal.SIGCONT)
            case word:
                sys.exit(f"the card can die, vanish, freeze or thaw, but not '{word}'")
        request.unlink()

    def serve_a_moment(self) -> None:
        host, card = self.host, self.card
        watched = [host.listener.fileno(), card.listener.fileno(), self.reset_line]
        ready = select.select(watched, [], [], LOOK_SECONDS)[0]
        if host.listener.fileno() in ready:
            host.welcome(HOST, card, {CARD: card.doorbells, RESET: [self.reset_line]})
        if card.listener.fileno() in ready:
            card.welcome(CARD, host, {HOST: host.doorbells})
        if self.reset_line in ready:
            self.power_off()
            silence(self.reset_line)
            self.qemu = self.power_on()
        self.take_fault()

    def serve(self) -> None:
        deadline = time.monotonic() + BOOT_SECONDS
        while self.memory[STUB_ADDRESS:STUB_ADDRESS + len(STUB_MAGIC)] != STUB_MAGIC:
            if self.qemu.poll() is not None or time.monotonic() > deadline:
                sys.exit("the card's stub did not start")
            self.serve_a_moment()
        (self.job / "card.ready").touch()
        while True:
            self.serve_a_moment()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", type=Path)
    parser.add_argument("host_mib", type=int)
    parser.add_argument("card_mib", type=int)
    parser.add_argument("cores", type=int)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the card's QEMU")
    given = parser.parse_args()
    host = Side(given.job, "host", given.host_mib * MIB, given.cores)
    card = Side(given.job, "card", given.card_mib * MIB, given.cores + 1)
    Bridge(given.job, host, card, given.command).serve()


if __name__ == "__main__":
    main()
