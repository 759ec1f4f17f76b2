"""Asks herd7 whether arm64 allows all that the threads of a run have read."""

import dataclasses
import itertools
import re
import subprocess

from emulator import Access

MNEMONICS = {(False, False): ("LDR", "LDAR"), (False, True): ("LDXR", "LDAXR"),
             (True, False): ("STR", "STLR"), (True, True): ("STXR", "STLXR")}  # By is_store and is_exclusive.
FIRST_RESULT, LAST_RESULT = 5, 30  # W0 has what is stored, and the registers between have the addresses.


def uses_two_variables(thread):
    return len({event.variable for event in thread.events if isinstance(event, Access)}) > 1


def without_order(events):
    return [dataclasses.replace(event, is_ordered=False) for event in events if isinstance(event, Access)]


def as_litmus(name, run, weakened=None):
    """Dependencies are left out, so the code must do without them. Values are numbered, the first as 0."""
    variables = list(run.variables.values())
    numbers = {variable: {variable.first_value: 0} for variable in variables}

    def number_of(variable, value):
        return numbers[variable].setdefault(value, len(numbers[variable]))

    addresses, columns, conditions = [], [], []
    for index, thread in enumerate(run.threads):
        addresses += [f"{index}:X{place + 1}=v{place};" for place in range(len(variables))]
        code, results = [f"P{index}"], iter(range(FIRST_RESULT, LAST_RESULT + 1))
        for event in without_order(thread.events) if thread is weakened else thread.events:
            if not isinstance(event, Access):
                code.append(event)
                continue
            mnemonic = MNEMONICS[event.is_store, event.is_exclusive][event.is_ordered]
            value = number_of(event.variable, event.value)
            operands = []
            if event.is_exclusive or not event.is_store:
                result = next(results)
                conditions.append(f"{index}:X{result}={0 if event.is_store else value}")
                operands.append(f"W{result}")
            if event.is_store:
                code.append(f"MOV W0,#{value}")
                operands.append("W0")
            code.append(f"{mnemonic} {','.join(operands)},[X{variables.index(event.variable) + 1}]")
        columns.append(code)
    conditions += [f"v{variables.index(variable)}={number_of(variable, value)}"
                   for variable, value in run.last_values.items()]

    legend = [*(f"P{index} is the {thread.name}" for index, thread in enumerate(run.threads)),
              *(f"X{place + 1} points to {variable.name}" for place, variable in enumerate(variables))]
    rows = (" | ".join(f"{cell:20}" for cell in row) + ";" for row in itertools.zip_longest(*columns, fillvalue=""))
    return "\n".join([f"AArch64 {name}", f'"{", ".join(legend)}"', f"{{ {' '.join(addresses)} }}", *rows,
                      "exists (" + " /\\ ".join(conditions) + ")", ""])


def find_possible(herd, files):
    """For each test's name, whether its outcome can happen. A test that herd7 cannot judge is left out."""
    listing = subprocess.check_output([herd / "usr/bin/herd7", "-set-libdir", herd / "usr/share/herdtools7/herd",
                                       "-model", "aarch64.cat", "-speedcheck", "fast", *files], text=True)
    return {name: verdict != "Never" for name, verdict in re.findall(r"^Observation (\S+) (\w+)", listing, re.M)}
