"""Draws valid instructions from the ISA table. runner/ptx/isa/forms.h has its notation."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from random import Random


def words_of(text: str) -> list[str]:
    return text.split()


ISA = Path(__file__).resolve().parents[2] / "ptx/isa"
LAST_MINORS = {2: 3, 3: 2, 4: 3, 5: 1, 6: 5, 7: 8, 8: 8, 9: 0}
# .address_size came with 2.3.
VERSIONS = [f"{a}.{b}" for a, last in LAST_MINORS.items() for b in range(last + 1)][3:]
# Each target, with the first version that has it.
TARGETS = dict(
    pair.split(":")
    for pair in words_of("""20:2.3 30:3.0 32:4.0 35:3.1 50:4.0 52:4.1 53:4.2 60:5.0 61:5.0 70:6.0 72:6.1
    75:6.3 80:7.0 86:7.1 87:7.4 89:7.8 90:7.8 90a:8.0 100:8.6 100a:8.6 100f:8.8 101a:8.6 101f:8.8
    103:8.8 103a:8.8 103f:8.8 110:9.0 110a:9.0 110f:9.0 120:8.7 120a:8.7 120f:8.8 121:8.8 121a:8.8
    121f:8.8""")
)
TYPE = re.compile(r"pred|[bsuf]\d+(x2)?|[bt]f\d+(x2)?|u?e\dm\d(x\d)?")
# A register is named after its type.
REGISTERS = words_of("pred b8 b16 b32 b64 b128 u8 u16 u32 u64 s8 s16 s32 s64 f16 f16x2 f32 f64")
# Coordinates and offsets.
GEOMETRIES = {"1d": (1, 1), "2d": (2, 2), "a1d": (2, 1), "a2d": (4, 2), "2dms": (4, 2)}
GEOMETRIES |= {"a2dms": (4, 2), "3d": (4, 4), "cube": (4, 4), "acube": (4, 4)}
VARIABLES = {"global": "gl", "shared": "sh", "local": "lo", "const": "co", "param": "pa"}
SELECTORS = {
    "part": ["", ".b0", ".b3", ".h1"],
    "halves": ["", ".h10"],
    "bytes": ["", ".b3210"],
}


@dataclass
class Syntax:
    forms: list[list[str]] = field(default_factory=list)
    rules: list[list[str]] = field(default_factory=list)


@dataclass
class Instruction:
    name: str
    modifiers: list[str]
    patterns: str  # the form's operands
    version: str
    target: str
    operands: list[str] = field(default_factory=list)
    guard: str = ""


def read_table() -> tuple[dict[str, str], dict[str, Syntax]]:
    text = "".join(path.read_text() for path in sorted(ISA.glob("forms_*.def")))
    text = re.sub(r'"\s+"', "", text)
    rows = [
        (kind, re.findall(r'"([^"]*)"', columns))
        for kind, columns in re.findall(r'^([A-Z]+)\((.*?")\)$', text, re.MULTILINE | re.DOTALL)
    ]
    sets = {columns[0]: columns[1] for kind, columns in rows if kind == "SET"}
    names = [name for kind, row in rows if kind == "INSTRUCTIONS" for name in row[0].split()]
    syntaxes = {name: Syntax() for name in names if "*" not in name}
    current: list[Syntax] = []
    for kind, columns in rows:
        if kind == "INSTRUCTIONS":
            globs = columns[0].split()
            current = [s for n, s in syntaxes.items() if any(fnmatchcase(n, g) for g in globs)]
        elif kind in ("FORM", "NEEDS"):
            for syntax in current:
                (syntax.forms if kind == "FORM" else syntax.rules).append([*columns, ""])
    return sets, syntaxes


SETS, SYNTAXES = read_table()
RESULTS = {
    name: int(count)
    for name, count in re.findall(r'"(.*?)", \w+, (\d)', (ISA / "opcodes.def").read_text())
}


@cache
def alternatives(term: str) -> list[str]:
    words = []
    for word in term.strip("[]!").split("|"):
        if found := re.fullmatch(r"(.*)<(\w+)>(.*)", word):
            words += [found[1] + member + found[3] for member in alternatives(SETS[found[2]])]
        else:
            words.append(word)
    return words


@cache
def vocabulary(name: str) -> list[str]:
    """The modifiers of all the instructions whose names start so."""
    forms = [form for n, syntax in SYNTAXES.items() if n.startswith(name) for form in syntax.forms]
    return sorted({word for form in forms for s in form[0].split() for word in alternatives(s)})


def is_true(word: str, instruction: Instruction) -> bool:
    if re.fullmatch(r"\d\.\d", word):
        return instruction.version >= word
    if not word.startswith("sm_"):
        return word in instruction.modifiers
    target = instruction.target.replace("101", "110")
    arch, wanted = int(target.rstrip("af")), int(word[3:].rstrip("af"))
    if word[-1] == "a":
        return target == word[3:]
    return arch >= wanted and (
        word[-1] != "f" or (target[-1] in "af" and arch // 10 == wanted // 10)
    )


def holds(conditions: str, instruction: Instruction) -> bool:
    return all(
        any(is_true(word, instruction) for word in alternatives(term)) != term.startswith("!")
        for term in conditions.split()
    )


def draw_mnemonic(random: Random) -> Instruction:
    """A form with its modifiers, and a version and a target that have it."""
    names = list(SYNTAXES)
    weights = [(len(syntax.forms) + len(syntax.rules) - 5) ** 0.7 for syntax in SYNTAXES.values()]
    while True:
        name = random.choices(names, weights)[0]
        slots, patterns, conditions = random.choice(SYNTAXES[name].forms)[:3]
        rules = SYNTAXES[name].rules
        for _ in range(200):
            modifiers = [
                random.choice(alternatives(slot))
                for slot in slots.split()
                if slot[0] != "[" or random.random() < 0.35
            ]
            target = random.choice(list(TARGETS))
            versions = [version for version in VERSIONS if version >= TARGETS[target]]
            version = random.choice([versions[0], versions[-1], random.choice(versions)])
            drawn = Instruction(name, modifiers, patterns, version, target)
            if holds(conditions, drawn) and all(
                holds(rule[1], drawn) or not holds(rule[0], drawn) for rule in rules
            ):
                return drawn


def bits_of(name: str) -> int:
    if found := re.fullmatch(r"u?e(\d)m(\d)(?:x(\d))?", name):
        return (4 if name.startswith("e2m1") else 8) * int(found[3] or 1)
    found = re.search(r"(\d+)(x2)?", name)
    return int(found[1]) * (2 if found[2] else 1) if found else 1


def type_of(words: list[str], instruction: Instruction) -> tuple[str, str]:
    """An operand's type, and that of the modifier which it derives from."""
    types = [word for word in instruction.modifiers if TYPE.fullmatch(word)] + ["b32"] * 4
    for word in words:
        if TYPE.fullmatch(word):
            return word, word
        if found := re.fullmatch(r"(2?)([TUVW])(/\d|\*|\+|)", word):
            own = types["TUVW".index(found[2])]
            if found[1] or "/" in word:
                return f"{own[0]}{bits_of(own) * 2 // (1 if found[1] else 2 * int(word[-1]))}", own
            if "*" in word and own not in ("f32", "s32", "f64"):
                return ("f16x2" if own == "f16" else "b32"), own
            return own, own
    return "", ""


def count_lanes(count: str, element: str, instruction: Instruction) -> int:
    spelling = "." + ".".join(instruction.modifiers) + "."
    letter = count[0].replace("w", "v")
    if letter.isdigit():
        return int(count)
    if letter in "ABC":
        shape = re.search(r"\.m(\d+)n(\d+)k(\d+)", spelling)
        m, n, k = map(int, shape.groups()) if shape else (16, 8, 16)
        bits = bits_of(element)
        elements = {"A": m * k, "B": k * n, "C": m * n}[letter]
        lanes = elements * bits // (128 if m == 64 else 32) // max(bits, 32)
    elif letter in "go":
        sizes = [GEOMETRIES[word] for word in instruction.modifiers if word in GEOMETRIES]
        lanes = sizes[0]["go".index(letter)] if sizes else 1
    else:
        found = re.search(r"\.(\d)d\." if letter == "d" else rf"\.{letter}(\d+)\.", spelling)
        lanes = int(found[1]) if found else 1
    if count[1:]:
        number = int(count[2])
        lanes = {"*": lanes * number, "/": lanes // number, "-": lanes - number}[count[1]]
    return max(lanes, 1)


def draw_register(random: Random, wanted: str) -> str:
    untyped = f"b{max(bits_of(wanted), 8)}"
    if wanted in REGISTERS and (wanted == "pred" or random.random() < 0.6):
        return wanted
    return untyped if untyped in REGISTERS else "b32"


def draw_constant(random: Random, wanted: str, words: list[str]) -> str:
    if wanted in ("f32", "f64"):
        return random.choice(["0.5", "0f3F800000", "0d3FF0000000000000"])
    step = next((int(word[1:]) for word in words if word[0] == "*"), 1)
    for word in words:
        if found := re.fullmatch(r"(\d+)\.\.(\d*)", word):
            return random.choice([found[1], found[2] or "1024"])
        if re.fullmatch(r"[-\d|]+", word):
            return random.choice(word.split("|"))
    return str(step * random.choice([1, 2, 4]))


def draw_value(random: Random, words: list[str], instruction: Instruction, is_result: bool) -> str:
    wanted, element = type_of(words, instruction)
    register = wanted if "exact" in words else draw_register(random, wanted)
    for word in words:
        if word[0] == "{":
            lanes = count_lanes(word[1:-1], element, instruction)
            if lanes > 1 or word not in ("{v}", "{w}"):
                is_layered = {"a1d", "a2d", "acube", "a2dms"} & set(instruction.modifiers)
                first = "u32" if word == "{g}" and is_layered else register
                return "{" + ",".join([first] + [register] * (lanes - 1)) + "}"
        if word in SELECTORS:
            return register + random.choice(SELECTORS[word])
    takes_constant = re.fullmatch(r"[bsu]\d+|f32|f64", wanted) and not {"reg", "exact"} & set(words)
    if "const" in words or (takes_constant and not is_result and random.random() < 0.25):
        return draw_constant(random, wanted, words)
    return register


def draw_address(random: Random, space: str) -> str:
    bases = ["u64", "b64", VARIABLES.get(space, "gl")] + ["u32"] * (space in ("shared", "local"))
    return f"[{random.choice(bases)}{random.choice(['', '', '+16'])}]"


def draw_operands(random: Random, instruction: Instruction) -> list[str]:
    """Operands to suit the instruction's modifiers, even if those have been mutated."""
    text = instruction.patterns
    while "<" in text:
        text = re.sub(r"<(\w+)>", lambda found: SETS[found[1]], text)
    names = [name for name in RESULTS if set(name.split(".")) <= set(instruction.name.split("."))]
    results = RESULTS[max(names, key=len)] if names else 0
    spaces = [word.split(":")[0] for word in instruction.modifiers]
    spaces = [space for space in spaces if space in VARIABLES] or ["global"]
    operands: list[str] = []
    has_optional = True
    for words in [pattern.split() for pattern in text.split(",") if pattern]:
        if "if" in words:
            if not set(words[-1].split("|")) & set(instruction.modifiers):
                continue
            words = words[:-2]
        if "optional" in words and not (has_optional := has_optional and random.random() < 0.5):
            continue
        fixed = {"label": "L", "labels": "LS", "call": "fn", "_": "_", "[tmem]": "[b32]"}
        if words[0] in fixed:
            operand = fixed[words[0]]
        elif words[0] == "[]":
            nth = sum(operand[0] == "[" for operand in operands)
            operand = draw_address(random, spaces[nth if nth < len(spaces) else 0])
            operand = operand.replace("gl", "sh") if "shared" in words else operand
        elif words[0][0] == "[":
            handle = {"[texture]": "tx", "[surface]": "sf"}.get(words[0], "u64")
            items = [random.choice([handle, "u64"])]
            items += [draw_value(random, words[1:], instruction, False)] if words[1:] else []
            operand = f"[{','.join(items)}]"
        else:
            operand = draw_value(random, words, instruction, len(operands) < results)
        if "|pred" in words or ("|pred?" in words and random.random() < 0.3):
            operand += "|pred"
        operands.append(operand)
    return operands
