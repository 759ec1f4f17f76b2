#!/usr/bin/python3 -B
# Has herd7 check the scenes of test/models/order under arm64's memory model, and then once more for each thread
# without its barriers. The litmus tests stay in test/order of the build for arm64.
# arch: x86_64 arm64
import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SCENES = ROOT / "test/models/order"
sys.path.insert(0, str(SCENES))

import emulator  # noqa: E402
import litmus  # noqa: E402

TOOLS = "aarch64-linux-gnu-"
MODULE_PARTS = ("job/serve", "job/signals", "link/channel", "link/clock", "link/layout")


def build_for_arm64():
    build = Path(os.environ.get("NAGI_BUILD", ROOT / "build")).resolve()
    return build if (build / "generated/arch/this").resolve().name == "arm64" else build / "arm64"


def link(build, folder):
    """Linux's part is compiled as Kbuild has compiled one of the module's files."""
    linux = next(path for series in ("6.12", "6.1", "latest") if (path := build / "linux" / series).exists())
    objects = build / "module" / (linux / "release").read_text().strip() / "linux-driver"
    compiler = shlex.split(re.search(r":= (.*) -c -o ", (objects / "job/.serve.o.cmd").read_text())[1])
    subprocess.run([*(word for word in compiler if not word.startswith("-Wp,-M")), "-g0", "-c", "-o",
                    folder / "linux.o", SCENES / "linux.c"], cwd=linux / "headers", check=True,
                   env=os.environ | {"PATH": f"{linux}/usr/bin:{os.environ['PATH']}"})
    options = ["-N", f"-Ttext={emulator.BASE:#x}", "-e0", "--build-id=none", "--no-warn-rwx-segments", "-S",
               "--unresolved-symbols=ignore-all", *(f"--defsym={name}={at}" for name, at in emulator.STAGE.items())]
    subprocess.run([f"{TOOLS}gcc", "-nostdlib", "-static", "-no-pie", f"-Wl,{','.join(options)}", "-o",
                    folder / "scenes", folder / "linux.o", *(objects / f"{part}.o" for part in MODULE_PARTS),
                    "-Wl,--whole-archive", build / "test/models/libscenes.a", "-Wl,--no-whole-archive", "-lgcc"],
                   check=True)
    return emulator.Program(folder / "scenes", TOOLS)


def write_tests(program, scene, folder):
    """Gives the file and the title of each, and whether its outcome must be possible."""
    run = emulator.Run(program, scene)
    twins = [thread for thread in run.threads if litmus.uses_two_variables(thread)]
    if len(twins) < 2:
        raise emulator.BadScene("fewer than two of its threads use two of its variables")
    for weakened in (None, *twins):
        file = folder / (f"{scene}-{weakened.name}.litmus" if weakened else f"{scene}.litmus")
        file.write_text(litmus.as_litmus(file.stem, run, weakened))
        when = f"without the barriers of the {weakened.name}" if weakened else "never"
        yield file, f"{when}: {scene.replace('_', ' ')}", weakened is not None


def report(holds, title, details):
    print(f"{'ok' if holds else 'not ok'} {next(numbers)} - {title}")
    if not holds:
        print(textwrap.indent(details.rstrip(), "#   "))


build = build_for_arm64()
folder = build / "test/order"
shutil.rmtree(folder, ignore_errors=True)
folder.mkdir()
herd = Path(subprocess.check_output([ROOT / "test/models/fetch-herd"], text=True).strip())
program = link(build, folder)
numbers, tests = itertools.count(1), []
for scene in program.scenes:
    try:
        tests += write_tests(program, scene, folder)
    except emulator.BadScene as error:
        report(False, f"{scene} runs", str(error))
possible = litmus.find_possible(herd, [file for file, _, _ in tests])
for file, title, must_be_possible in tests:
    report(possible.get(file.stem) == must_be_possible, title, file.read_text())
print(f"1..{next(numbers) - 1}")
