"""Makes mutants: valid PTX with one or two changes. Each is a whole module on one line."""

import re
from collections.abc import Callable
from pathlib import Path
from random import Random

import forms
from forms import REGISTERS, TARGETS, TYPE, VERSIONS, Instruction, words_of

# What an instruction may name. A mutant declares only those that it does.
OF_MODULE = {
    "gl": ".global .align 16 .u32 gl[64];",
    "co": ".const .align 16 .u32 co[64];",
    "tx": ".global .texref tx;",
    "sf": ".global .surfref sf;",
    "fn": ".func fn(){ret;}",
}
OF_KERNEL = {name: f".reg .{name} {name};" for name in REGISTERS} | {
    "vec2": ".reg .v2 .b32 vec2;",
    "vec4": ".reg .v4 .f32 vec4;",
    "sh": ".shared .align 16 .b8 sh[256];",
    "lo": ".local .align 16 .b8 lo[256];",
    "LS": "LS: .branchtargets L;",
}
CONSTANTS = words_of("0 1 2 3 4 7 8 16 32 33 64 128 256 -1 1048576 4294967296 1.0 0f3F800000")
SPECIALS = words_of("""%tid.x %ntid.y %ctaid.z %nctaid.x %tid %laneid %warpid %smid %gridid %clock %clock64
%clock_hi %lanemask_lt %globaltimer %globaltimer_lo %clusterid.x %cluster_ctarank %envreg3 %pm0 %pm7
%pm1_64 %is_explicit_cluster %total_smem_size %dynamic_smem_size %aggr_smem_size %current_graph_exec
%reserved_smem_offset_1 %reserved_smem_offset_cap %tidx %laneid.x""")
ODDITIES = words_of("""_ gl sh co pa lo fn L tx nowhere vec2 vec4 vec2.x vec4.w !pred -s32 u32.b0 u32|pred
[u64] [u32] [f32] [gl] [sh] [co] [16] [u64-4] gl[1] {b32} {b32,b32} {f32,f32,f32,f32}""")
TYPES = [word for word in forms.vocabulary("") if TYPE.fullmatch(word)]
TOKEN = re.compile(r'"[^"]*"|\d+\.\d+|[.%]?[\w$:]*[\w$]|\S')


def read_lines(name: str) -> list[str]:
    lines = (Path(__file__).parent / name).read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


MODULES = read_lines("modules.txt")


def mutate_type(random: Random, instruction: Instruction) -> None:
    places = [i for i, word in enumerate(instruction.modifiers) if TYPE.fullmatch(word)]
    new = random.choice(random.choice([REGISTERS, REGISTERS, TYPES]))
    if places:
        instruction.modifiers[random.choice(places)] = new
    else:
        instruction.modifiers.append(new)


def mutate_modifier(random: Random, instruction: Instruction) -> None:
    """Drops, moves, replaces or adds one: mostly one of the opcode's own family."""
    modifiers = instruction.modifiers
    family = forms.vocabulary(instruction.name.split(".")[0])
    common = words_of(
        "rn rz ftz sat relu approx global shared sync aligned relaxed gpu v2 v4 cc uni"
    )
    new = random.choice(random.choice([family or common] * 3 + [common, forms.vocabulary("")]))
    action = random.choice(["drop", "drop", "move", "replace", "replace", "add", "add", "add"])
    place = random.randrange(len(modifiers) + 1)
    if modifiers and action != "add":
        place = random.randrange(len(modifiers))
        old = modifiers.pop(place)
        if action == "drop":
            return
        if action == "move":
            new, place = old, random.randrange(len(modifiers) + 1)
    modifiers.insert(place, new)


def mutate_name(random: Random, instruction: Instruction) -> None:
    """A typo, or a kindred instruction."""
    name = instruction.name
    place = random.randrange(1, len(name))
    typos = [name[:place] + name[place + 1 :], name[: place + 1] + name[place:]]
    kin = [other for other in forms.SYNTAXES if other[:2] == name[:2]]
    instruction.name = random.choice(random.choice([typos, kin, kin]))


def mutate_operand(random: Random, instruction: Instruction) -> None:
    operands = instruction.operands
    new = random.choice(random.choice([REGISTERS] * 3 + [CONSTANTS] * 2 + [SPECIALS, ODDITIES]))
    action = random.choice(["drop", "add", "part", "part", "all", "replace", "replace", "replace"])
    if not operands or action == "add":
        operands.insert(random.choice([len(operands), random.randrange(len(operands) + 1)]), new)
        return
    place = random.randrange(len(operands))
    parts = list(re.finditer(r"(?<![.\w])\w+", operands[place]))
    if action == "drop":
        del operands[place]
    elif action == "part" and parts and new[0] not in "[{":
        part = random.choice(parts)
        operands[place] = operands[place][: part.start()] + new + operands[place][part.end() :]
    elif action == "all" and parts:
        operands[place] = operands[place].replace(parts[-1][0], random.choice(REGISTERS))
    else:
        operands[place] = new


def mutate_guard(random: Random, instruction: Instruction) -> None:
    instruction.guard = random.choice(["@pred ", "@!pred ", "@b32 ", "@nowhere "])


def mutate_version(random: Random, instruction: Instruction) -> None:
    since = TARGETS[instruction.target]
    instruction.version = random.choice(
        [v for v in VERSIONS if v >= since or random.random() < 0.03]
    )


def mutate_target(random: Random, instruction: Instruction) -> None:
    instruction.target = random.choice(list(TARGETS))
    instruction.version = max(instruction.version, TARGETS[instruction.target])


def lower_both(random: Random, instruction: Instruction) -> None:
    """An older target, with a version of its time."""
    targets = list(TARGETS)
    instruction.target = random.choice(targets[: targets.index(instruction.target) + 1])
    versions = [version for version in VERSIONS if version >= TARGETS[instruction.target]]
    instruction.version = random.choice(versions[:6])


Mutation = Callable[[Random, Instruction], None]
OF_MNEMONIC: list[Mutation] = [*[mutate_type] * 4, *[mutate_modifier] * 6]
MUTATIONS: list[Mutation] = [*OF_MNEMONIC, *[mutate_operand] * 7, mutate_name, mutate_guard]
MUTATIONS += [mutate_version, mutate_target, lower_both] * 2


def header_of(version: str, target: str) -> str:
    return f".version {version} .target sm_{target} .address_size 64"


def module_around(header: str, body: str, declarations: str = "") -> str:
    names = set(re.findall(r"(?<![.\w])\w+", body))
    outer = "".join(text for name, text in OF_MODULE.items() if name in names) + declarations
    inner = "".join(text for name, text in OF_KERNEL.items() if name in names)
    return f"{header} {outer} .entry kernel(.param .align 16 .b8 pa[64]){{{inner} {body} L: ret;}}"


def module_of(instruction: Instruction) -> str:
    mnemonic = ".".join([instruction.name, *instruction.modifiers])
    body = f"{instruction.guard}{mnemonic} {','.join(instruction.operands)};"
    return module_around(header_of(instruction.version, instruction.target), body)


def oddity(line: str) -> str:
    """The module that a line of oddities.txt stands for."""
    header = header_of("9.0", "90")
    if found := re.match(r"(\d\.\d) (\d+[af]?) ", line):
        header, line = header_of(found[1], found[2]), line[found.end() :]
    if line.startswith(".version"):
        return line
    if ".entry" in line:
        return f"{header} {line}"
    declarations, _, body = line.rpartition(";;;")
    return module_around(header, body, declarations)


def instruction_mutant(random: Random) -> str:
    instruction = forms.draw_mnemonic(random)
    mutations = random.choices(MUTATIONS, k=random.choice([1, 1, 1, 1, 2]))
    # Operands that suit a changed mnemonic let it be judged for itself.
    if mutations[0] in OF_MNEMONIC and random.random() < 0.7:
        mutations.pop(0)(random, instruction)
    instruction.operands = forms.draw_operands(random, instruction)
    for mutation in mutations:
        mutation(random, instruction)
    return module_of(instruction)


KINDS_OF_TOKEN = [
    [f".{name}" for name in REGISTERS] + [".bf16", ".texref"],
    words_of(".global .const .shared .local .param .reg"),
    words_of(".visible .extern .weak .common"),
    words_of(".entry .func"),
    words_of(".v2 .v4"),
    words_of(".maxntid .reqntid .maxnreg .minnctapersm .reqnctapercluster .maxclusterrank"),
    words_of("0 1 2 3 4 8 16 64 4096 50000 70000 1.0"),
]


def module_mutant(random: Random) -> str:
    """One of modules.txt, with a token dropped, doubled, moved or changed, or another header."""
    tokens = TOKEN.findall(random.choice(MODULES))
    version, target = "9.0", "90"
    place = random.choice([i for i, token in enumerate(tokens) if token[-1].isalnum()])
    names = [token for token in tokens if re.fullmatch(r"[a-z]\d?|[A-Z]", token)]
    kin = [kind for kind in [*KINDS_OF_TOKEN, names] if tokens[place] in kind]
    action = random.choice(["header", "header", "drop", "add", "swap"] + ["change"] * 6)
    if action == "header":
        target = random.choice(list(TARGETS))
        version = random.choice([v for v in VERSIONS if v >= TARGETS[target]])
    elif action == "change" and kin:
        tokens[place] = random.choice(kin[0])
    elif action == "add":
        tokens.insert(place, random.choice(random.choice(KINDS_OF_TOKEN)))
    elif action == "swap":
        tokens[place : place + 2] = reversed(tokens[place : place + 2])
    else:
        del tokens[random.randrange(len(tokens))]
    text = re.sub(
        r"\b(ld|st|mov|add|cvta|call|brx)( \.[\w:]+)+",
        lambda m: m[0].replace(" ", ""),
        " ".join(tokens),
    )
    return f"{header_of(version, target)} {text}"


def make_mutants(seed: int, count: int, module_share: float) -> list[str]:
    """`count` different ones."""
    random = Random(seed)
    mutants: dict[str, None] = {}
    while len(mutants) < count:
        make = module_mutant if random.random() < module_share else instruction_mutant
        mutants[make(random)] = None
    return list(mutants)
