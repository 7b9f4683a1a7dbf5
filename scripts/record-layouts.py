#!/usr/bin/env python3
"""Records how nvcc lays out the built-in types and seeded random structs, for type_test.c.

Each line of the record is `NAME|SIZE|ALIGNMENT`, then `|TYPE|COUNT|OFFSET` for each field.
"""

import random
import subprocess
import tempfile
from pathlib import Path

RECORD = Path(__file__).resolve().parent.parent / "runner/tests/data/layouts.txt"
STEMS = [
    "char",
    "uchar",
    "short",
    "ushort",
    "int",
    "uint",
    "long",
    "ulong",
    "longlong",
    "ulonglong",
    "float",
    "double",
]
BUILTINS = [f"{stem}{lanes}" for stem in STEMS for lanes in (1, 2, 3, 4)] + [
    "char",
    "unsigned char",
    "short",
    "int",
    "unsigned",
    "long",
    "long long",
    "unsigned long long",
    "size_t",
    "int16_t",
    "float",
    "double",
    "bool",
    "half",
    "__half",
    "half2",
    "__nv_bfloat16",
    "__nv_bfloat162",
    "__nv_fp8_e4m3",
    "__nv_fp8_e5m2",
    "cuComplex",
    "cuDoubleComplex",
    "double4_16a",
    "double4_32a",
    "ulong4_32a",
]
HEADERS = [
    "cstddef",
    "cstdint",
    "cstdio",
    "cuComplex.h",
    "cuda_bf16.h",
    "cuda_fp16.h",
    "cuda_fp8.h",
]


def program() -> str:
    chance = random.Random(1)
    structs: dict[str, list[tuple[str, int]]] = {}
    for number in range(100):
        choices = BUILTINS + list(structs)[:20]
        structs[f"S{number}"] = [
            (chance.choice(choices), chance.choice([1, 1, 1, 2, 3, 7]))
            for _ in range(chance.randint(1, 5))
        ]
    lines = [f"#include <{header}>" for header in HEADERS]
    for name, fields in structs.items():
        members = " ".join(f"{kind} f{i}[{count}];" for i, (kind, count) in enumerate(fields))
        lines.append(f"struct {name} {{ {members} }};")
    lines.append("int main() {")
    for name in BUILTINS + list(structs):
        lines.append(f'printf("{name}|%zu|%zu", sizeof({name}), alignof({name}));')
        for i, (kind, count) in enumerate(structs.get(name, [])):
            lines.append(f'printf("|{kind}|{count}|%zu", offsetof({name}, f{i}));')
        lines.append('puts("");')
    return "\n".join([*lines, "}"])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "layouts.cu").write_text(program())
        subprocess.run(["nvcc", "-w", "layouts.cu", "-o", "layouts"], cwd=folder, check=True)
        RECORD.write_bytes(subprocess.check_output(Path(folder, "layouts")))


if __name__ == "__main__":
    main()
