#!/usr/bin/python3 -B
# The simulated machine finds each fault of test/machine/faults.toml when it is put back.
# arch: x86_64
# timeout: 900
import os
import re
import subprocess
import tomllib
from pathlib import Path

faults = tomllib.loads((Path(__file__).resolve().parents[1] / "machine/faults.toml").read_text())
machine = Path(os.environ["NAGI_BUILD"]) / "test/machine/faulty-machine"

print(f"1..{len(faults)}")
for number, (name, fault) in enumerate(faults.items(), 1):
    said = subprocess.run([machine, fault["scenario"]], env=os.environ | {"NAGI_FAULT": name, "NAGI_ROUNDS": "30"},
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False).stdout
    found = re.search(rf"^# in round \d+: .*({fault['words']}).*", said, re.MULTILINE)
    print(f"{'ok' if found else 'not ok'} {number} - {name}")
    print(found[0] if found else re.sub("(?m)^", "#   ", said), flush=True)
