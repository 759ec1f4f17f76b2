#!/usr/bin/python3
"""A job leaves the global directory as it would have, had it run there, and sees the same on the way.

Seeded random jobs run both in place and under mcstage, in two parts, with kills. SEED and ROUNDS choose others.
"""

import errno
import hashlib
import mmap
import os
import random
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STEPS = 150
# A time that a job has set is before this one, and must be kept. Any later one is just "now".
RECENT = 1_500_000_000
OPEN_FLAGS = [os.O_WRONLY | os.O_CREAT | os.O_TRUNC, os.O_RDWR | os.O_CREAT | os.O_TRUNC, os.O_RDWR | os.O_CREAT,
              os.O_WRONLY | os.O_CREAT | os.O_EXCL, os.O_WRONLY | os.O_CREAT | os.O_APPEND, os.O_RDWR, os.O_RDONLY]


def digest(data: bytes) -> str:
    return hashlib.sha1(data).hexdigest()[:12]


def summary(facts: os.stat_result) -> str:
    modified = facts.st_mtime_ns if facts.st_mtime < RECENT else "now"
    size = "" if stat.S_ISDIR(facts.st_mode) else f"{facts.st_nlink} {facts.st_size}"
    return f"{stat.filemode(facts.st_mode)} {facts.st_uid}:{facts.st_gid} {size} {modified}"


def describe(top: str) -> list[str]:
    lines, first_names = [], dict[int, str]()

    def visit(path: Path) -> None:
        facts, name = path.lstat(), str(path.relative_to(top))
        line = f"{name} {summary(facts)} = {first_names.setdefault(facts.st_ino, name)}"
        if path.is_symlink():
            line += f" -> {os.readlink(path)}"
        elif path.is_file() or path.is_dir():
            line += f" {[(key, os.getxattr(path, key)) for key in sorted(os.listxattr(path))]}"
        if stat.S_ISREG(facts.st_mode):
            line += f" {digest(path.read_bytes())}"
        lines.append(line)
        if stat.S_ISDIR(facts.st_mode):
            for child in sorted(path.iterdir()):
                visit(child)

    visit(Path(top))
    return lines


class Job:
    """Each method whose name starts with do_ is one kind of step, and returns what the job saw."""

    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)
        self.files: list[int] = []
        self.used: list[object] = []

    def note(self, name: str) -> str:
        self.used.append(name)
        return name

    def directory(self) -> str:
        return self.note(self.random.choice(["d", "e", "d/d", "d/e"]))

    def name(self) -> str:
        return self.note(self.random.choice(["", "", "d/", "d/", "e/", "d/d/"]) + self.random.choice("abc"))

    def any_name(self) -> str:
        return self.directory() if self.random.random() < 0.3 else self.name()

    def data(self) -> bytes:
        size = self.random.choice([0, 1, 100, 5000, 70_000, 300_000])
        return self.random.randbytes(size) if self.random.random() < 0.5 else b"same " * (size // 5)

    def file(self) -> int:
        file = self.random.choice(self.files) if self.files else os.dup(-1)
        self.used.append(file)
        return file

    def do_write_whole(self) -> object:
        return Path(self.name()).write_bytes(self.data())

    def do_checkpoint(self) -> object:
        name = self.name()
        Path(name + ".new").write_bytes(self.data())
        return os.rename(name + ".new", name)

    def do_append(self) -> object:
        with open(self.name(), "ab") as file:
            return file.write(self.data())

    def do_open(self) -> object:
        flags, mode = self.random.choice(OPEN_FLAGS), self.random.choice([0o666, 0o600, 0o755, 0o444])
        self.files.append(os.open(self.name(), flags, mode))
        return oct(flags), self.files[-1]

    def do_close(self) -> object:
        return os.close(self.files.pop(self.files.index(self.file())))

    def do_write(self) -> object:
        return os.pwrite(self.file(), self.data(), self.random.choice([0, 10, 4090, 200_000, 1_500_000]))

    def do_read(self) -> object:
        file = self.file()
        return summary(os.fstat(file)), digest(os.pread(file, 1 << 21, 0))

    def do_map(self) -> object:
        file = self.file()
        if os.fstat(file).st_size == 0:
            return None
        with mmap.mmap(file, 0) as memory:
            memory[self.random.randrange(len(memory))] ^= 0x55
            seen = digest(memory[:])
        # File systems differ in when a mapping changes the time.
        os.utime(file)
        return seen

    def do_sync(self) -> object:
        return os.fsync(self.file())

    def do_truncate(self) -> object:
        target = self.file() if self.random.random() < 0.5 else self.name()
        # File systems differ in whether an unchanged size changes the time.
        return os.truncate(target, os.stat(target).st_size // 2 * self.random.choice([0, 1, 3]) + 1), os.utime(target)

    def do_look(self) -> object:
        name = self.name()
        return summary(os.lstat(name)), digest(Path(name).read_bytes())

    def do_list(self) -> object:
        name = self.random.choice([".", self.directory()])
        return summary(os.lstat(name)), sorted(os.listdir(name))

    def do_rename(self) -> object:
        pick = self.directory if self.random.random() < 0.25 else self.name
        return os.rename(pick(), pick())

    def do_delete(self) -> object:
        return os.unlink(self.name())

    def do_link(self) -> object:
        return os.link(self.name(), self.name(), follow_symlinks=False)

    def do_symlink(self) -> object:
        return os.symlink(self.random.choice(["a", "b", "d/a", "gone"]), self.name())

    def do_make_directory(self) -> object:
        return os.mkdir(self.directory(), self.random.choice([0o777, 0o700]))

    def do_remove_directory(self) -> object:
        return (os.rmdir if self.random.random() < 0.7 else shutil.rmtree)(self.directory())

    def do_chmod(self) -> object:
        if self.random.random() < 0.5:
            return os.chmod(self.name(), self.random.choice([0o600, 0o444, 0o755]))
        return os.chmod(self.directory(), self.random.choice([0o700, 0o755, 0o2770, 0o555]))

    def do_set_time(self) -> object:
        when = self.random.randrange(RECENT * 10**9)
        return os.utime(self.random.choice([".", self.any_name()]), ns=(when, when), follow_symlinks=False)

    def do_set_attribute(self) -> object:
        return os.setxattr(self.any_name(), "user.note", self.random.randbytes(self.random.choice([3, 600])))

    def do_tool(self) -> object:
        one, other, directory = self.name(), self.name(), self.directory()
        command = self.random.choice([
            ["cp", "-a", one, other], ["cp", "-aT", "d", "e"], ["gzip", "-nf", one], ["gzip", "-df", one + ".gz"],
            ["tar", "--mtime=@0", "--sort=name", "-cf", "all.tar", directory], ["tar", "-xf", "all.tar"],
            ["sed", "-i", "s/same/other/", one], ["setfacl", "-dm", "u:1234:rw", directory]])
        # Which of its files fail, in a directory that refuses some, depends on the order of the listing.
        if command[1] == "-aT":
            subprocess.run(["chmod", "-Rf", "u+w", "d", "e"], check=False)
            shutil.rmtree("e", ignore_errors=True)
        return command, subprocess.run(command, stderr=subprocess.DEVNULL, check=False).returncode

    def do_pause(self) -> object:
        pause = self.random.choice([0.002, 0.03])
        return time.sleep(pause if "MCSTAGE_LOCAL" in os.environ else 0)

    def run(self, steps: int, log: str) -> None:
        kinds = [name for name in dir(self) if name.startswith("do_")]
        kinds += 3 * ["do_write_whole", "do_pause"] + ["do_open", "do_write", "do_make_directory", "do_look"]
        with open(log, "a") as seen:
            for _ in range(steps):
                kind, self.used = self.random.choice(kinds), []
                try:
                    print(kind, getattr(self, kind)(), self.used, file=seen)
                except OSError as error:
                    print(kind, errno.errorcode.get(error.errno or 0), self.used, file=seen)


def start(*words: str) -> subprocess.Popen[bytes]:
    with open("messages", "ab") as messages:
        return subprocess.Popen(["mcstage", *words], stderr=messages)


def kill_soon(process: subprocess.Popen[bytes], chance: random.Random) -> None:
    time.sleep(chance.uniform(0, 0.1))
    process.kill()
    process.wait()


def run_part(seed: str, options: list[str], kill: str) -> None:
    """`kill` is none, front (the job goes on) or all (the job ends with mcstage, at a step of the seed's choice)."""
    chance = random.Random(seed)
    job = [sys.executable, os.path.abspath(__file__), seed, str(chance.randrange(STEPS // 2, STEPS))]
    subprocess.run([*job, os.path.abspath("direct.log"), "none"], cwd="direct", check=True)
    Path("staged.log").touch()
    Path("begun").unlink(missing_ok=True)
    job += [os.path.abspath("staged.log"), kill]
    run = start("run", "--local", "local", "--global", "global", *options, "--", *job)
    if kill != "none":
        while not os.path.exists("begun" if kill == "front" else "killed") and run.poll() is None:
            time.sleep(0.002)
        kill_soon(run, chance)
        Path("killed").unlink(missing_ok=True)
        kill_soon(start("resume", "local"), chance)
        run = start("resume", "local")
    if run.wait(120) != 0:
        raise AssertionError(f"status {run.returncode}")


def first_difference(direct: list[str], staged: list[str]) -> str:
    for number, (wanted, got) in enumerate(zip(direct + ["(nothing)"], staged + ["(nothing)"]), 1):
        if wanted != got:
            return "\n".join([*direct[max(number - 40, 0):number - 1], f"in place: {wanted}", f"staged:   {got}"])
    return ""


def try_round(seed: int, options: list[str]) -> str:
    chance = random.Random(seed)
    for top in ["direct", "global"]:
        os.makedirs(f"{top}/d/d")
        Path(top, "a").write_bytes(b"was there\n" * 1000)
        Path(top, "d/b").symlink_to("c")
    for part in range(2):
        inputs = ["--in", "."] if chance.random() < 0.3 else []
        run_part(f"{seed}.{part}", options + inputs, chance.choice(["none", "front", "all", "all"]))
    if "--compress" in options and start("restore", "global").wait() != 0:
        return "restore failed"
    logs = [Path(name).read_text().splitlines() for name in ["direct.log", "staged.log"]]
    said = [line for line in Path("messages").read_text().splitlines() if "conflict" in line or "another node" in line]
    return (first_difference(*logs) or first_difference(describe("direct"), describe("global"))
            or first_difference([], os.listdir("local") + said))


def main() -> int:
    ways = [["--capacity", "200K"], ["--bandwidth", "2M"], ["--capacity", "1M", "--compress"],
            ["--capacity", "500K", "--bandwidth", "10M", "--private", "*"],
            ["--bandwidth", "5M", "--compress", "--dedup"], ["--in-place"]]
    first, rounds, failed = int(os.environ.get("SEED", 0)), int(os.environ.get("ROUNDS", 12)), 0
    for number, seed in enumerate(range(first, first + rounds), 1):
        options = ways[seed % len(ways)]
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            try:
                fault = try_round(seed, options)
            except (AssertionError, subprocess.SubprocessError) as error:
                fault = str(error)
            print("not ok" if fault else "ok", number, f"- seed {seed}:", *options, flush=True)
            if fault:
                failed += 1
                print("#  ", f"{fault}\n{Path('messages').read_text()}".strip().replace("\n", "\n#   "))
            os.chdir("/")
    print(f"1..{rounds}")
    return int(failed > 0)


def be_the_job(seed: str, steps: str, log: str, kill: str) -> None:
    Path(log).with_name("begun").touch()
    Job(seed).run(int(steps), log)
    if kill == "all":
        Path(log).with_name("killed").touch()
        os.kill(os.getppid(), signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(main())
    be_the_job(*sys.argv[1:])
