"""Asks ptxas whether modules are valid, many in one run where they can share one."""

import re
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from os import sched_getaffinity

from mutants import OF_MODULE

BATCH = 64
SHARABLE = re.compile(r"(\.version \S+ \.target \S+ \.address_size 64) .*(\.entry kernel\(.*)")
# ptxas takes older targets in the text, but assembles for none of them.
OLDEST_ARCH = 75

# "valid", "invalid" or "crash", then what ptxas said.
Answer = tuple[str, str]


def assemble(text: str) -> tuple[int, str]:
    found = re.search(r"\.target (?:sm|compute)_((\d+)[af]?)", text)
    arch = found[1].replace("101", "110") if found and int(found[2]) >= OLDEST_ARCH else "90"
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
        file.write(text + "\n")
        file.flush()
        command = [
            "timeout",
            "10",
            "ptxas",
            "-O0",
            f"-arch=sm_{arch}",
            file.name,
            "-o",
            "/dev/null",
        ]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
    return done.returncode, done.stderr


def refusal(reason: str) -> Answer:
    return ("crash", "") if re.search(r"C790\d|[Ii]nternal", reason) else ("invalid", reason)


def ask_alone(module: str) -> Answer:
    status, log = assemble(module)
    if status == 0:
        return "valid", ""
    reason = re.search(r"(?:error|fatal) *: +(.*)", log)
    return refusal(reason[1]) if reason else ("crash", "")


def ask_together(header: str, kernels: dict[str, str]) -> dict[str, Answer]:
    """`kernels` maps modules with one header to their kernels, which get a line each.

    One error can hide others, so a kernel is valid only once it has been in a run without any.
    """
    answers: dict[str, Answer] = {}
    waiting = list(kernels)
    while len(waiting) > 1:
        lines = [kernels[module].replace("kernel", f"k{i}", 1) for i, module in enumerate(waiting)]
        status, log = assemble("\n".join([f"{header} {''.join(OF_MODULE.values())}", *lines]))
        # Whether a short address is refused depends on the other kernels of the run.
        for line in re.findall(r"-bit address on line '(\d+)'", log):
            for module in waiting[int(line) - 2 : int(line) - 1]:
                answers[module] = ask_alone(module)
        if status == 0:
            return dict.fromkeys(waiting, ("valid", "")) | answers
        for line, reason in re.findall(r"\.ptx, line (\d+); (?:error|fatal) *: (.*)", log):
            for module in waiting if line == "1" else waiting[int(line) - 2 : int(line) - 1]:
                answers.setdefault(module, refusal(reason))
        left = [module for module in waiting if module not in answers]
        if len(left) == len(waiting):
            for half in left[::2], left[1::2]:
                answers |= ask_together(header, {module: kernels[module] for module in half})
            return answers
        waiting = left
    return answers | {module: ask_alone(module) for module in waiting}


def ask(modules: list[str]) -> dict[str, Answer]:
    groups: dict[str, list[tuple[str, str]]] = defaultdict(list)
    loners = []
    for module in modules:
        if found := SHARABLE.fullmatch(module):
            groups[found[1]].append((module, found[2]))
        else:
            loners.append(module)
    with ThreadPoolExecutor(len(sched_getaffinity(0))) as pool:
        batches = [
            pool.submit(ask_together, header, dict(group[start : start + BATCH]))
            for header, group in groups.items()
            for start in range(0, len(group), BATCH)
        ]
        answers = dict(zip(loners, pool.map(ask_alone, loners), strict=True))
        for batch in batches:
            answers |= batch.result()
    return answers
