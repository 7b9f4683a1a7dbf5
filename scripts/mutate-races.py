#!/usr/bin/env python3
"""Shows that the tests notice when a rule of the race detector is broken.

Builds one ptxrun that holds all the mutations below, each behind a test of $MUTANT, and runs the
detector's tests once for each. Prints those that no test notices, and fails if there is one.

Usage: scripts/mutate-races.py [PART OF A RULE ...]
It starts from the objects in build/, and needs bats.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DETECTOR = ROOT / "runner" / "cpu" / "tools" / "races"
TESTS = [ROOT / "runner" / "tests" / "cli" / name for name in ("races.bats", "check_cpu.bats")]

# Under each file: the rule, an expression that is in the file once, and what takes its place. Where
# more text is needed to find the expression, [[ and ]] stand around it.
MUTATIONS = """
order.c
a barrier orders | [[block->settled = order_tick(block)]]; | 0
a barrier settles only if all wait | bool settles = [[!(live_warps & ~barrier->waiting)]] | true
and none has left unseen | exited) == [[block->warp_count]] | lane_count(live_warps|exited)
a barrier waits for exited warps | uint32_t exited = [[is_for_all]] | false
one with a count does not | uint32_t exited = [[is_for_all]] ? | true
an arrival releases only the past | block->arrivals[number][index] | order_tick(block)
an arrival acquires nothing | (index, [[barrier->waiting]]) | barrier->arrived
barriers are transitive | if ([[block->has_clocks]]) share_knowledge | false
__syncwarp orders | warp->synced = order_tick(block) | 0
__syncwarp has a mask | if ([[lanes == ALL_LANES]]) warp->synced | true
__syncwarp passes knowledge on | share_knowledge(warp, lanes, &common) | (void)0
a shuffle orders nothing | warp->all_met = order_tick(warp->block) | warp->synced = order_tick(warp->block)
a relaxed arrive releases nothing | if ([[!order_releases(order)]]) { add_released | false
but a fence before it does | add_released(warp, lanes, PTX_SCOPE_CTA, &arriving->ordered) | (void)0
an arrive releases its own lanes | add_own_past(warp, [[lanes]], &arriving->ordered) | ALL_LANES
an arrive passes knowledge on | share_knowledge(warp, lanes, arriving) | (void)0
a wait acquires | knowledge_join(&view->knows, arrived) | (void)0
a relaxed wait does not | if ([[order_acquires(order)]]) knowledge_join | true
each mbarrier has its own copies | map->count % (CHANNEL_COUNT - CHANNEL_MBARRIERS) | 0
a fence has a scope | MIN_OF(scope, PTX_SCOPE_GPU) | PTX_SCOPE_GPU
a fence acquires | clock_join(&knows->ordered, knows->pending[i]) | (void)0
a fence releases what it knows | clock_join(&knows->released[i], knows->ordered) | (void)0
a fence releases its block's past | add_settled(warp, &knows->ordered) | (void)0
a fence releases only the past | warp->fenced[i][lane] = [[now]] | now + 1
others' fences pass a barrier | add_fenced_past(warp, lanes, scope, &into->released[scope]) | (void)0
a store ends a release sequence | release && [[!write->is_atomic]] | false
an atomic continues one | release && [[!write->is_atomic]] && | true
so does the thread's own store | release->warp == warp | false
a release has a scope | scope > write->scope | false
a relaxed store releases nothing | order_releases(write->order) | true
a release store releases | [[order_releases(write->order)]]) | false
an acquire has a scope | scope <= read->scope | true
a relaxed read acquires nothing | order_acquires(read->order) | true
an acquire load acquires | [[order_acquires(read->order)]]; | false
a flag is read by its address | find_release(releases, [[read->address]]) | releases->all ? releases->all->address : NULL
a cluster is a scope | cluster->size > 1 | false
a proxy fence shows stores | clock_show(&view->knows.ordered, seen, proxy) | (void)0
one lane's wait is told apart | if ([[is_relayed(warp, lane, earlier, theirs)]]) | false
detector.c
a copy outlasts a barrier | !kernel->has_async | true
so does another block's access | detector->barriers_clear = [[!has_clusters]] | true
partial barriers need all readers | !kernel->has_partial_barriers | true
releases need all readers | !(kernel->has_grid_releases && kernel->has_strong_reads) | true
a wait covers only earlier groups | races->time + 1 | races->time + 9
a wait for reads leaves writes | !is_read_only | true
an exit arrives for the cluster | ((Detector *)self)->sites.kernel.has_cluster_barriers | false
a block outlives its peers' accesses | block->grid->cluster_size > 1 | false
accesses.c
a copy is an agent of its own | check->stamp.agent = accesses_agent(cluster, access->work, access->writes) | 0
deferred reads meet later writes | zones & check->shadow->deferred_zones | false
a read meets written zones | if ([[!shadow->written_zones]]) | true
an ignored value acquires nothing | !check->site->is_inert | true
shared memory is polled only in place | site->polls_only_global | false
free is a write | accesses_range(self, &access, lane, place) | (void)0
conflicts.c
bytes are told apart | (Record){.bytes = [[part->bytes]] | bytes_of(words_of(part->bytes))
a write of another value is remembered | record->contested |= words_of(record->bytes & line->differs) | 0
a first write is a change | line->changes |= find_first_writes(line, part->bytes & ~line->differs) | 0
a packed one too | changes |= part_unwritten(check, part->line * LINE_SIZE, ~changes) | 0
a packed read is one block's | read->block != check->stamp.block | false
and one warp's | line->warp != check->stamp.agent | false
and its lanes' | line->first_lane != lowest_lane(part->lanes) | false
a tested read orders the store | group->observed |= words_of(line->own.bytes) | 0
an earlier read leaves a stale line | is_other_block && !(group->traits & TRAIT_STRONG) | false
order is not enough for all | needs_more_than_order(check->traits, group->traits) | false
an accepted write hides nothing | write & ~earlier & TRAIT_ACCEPTED | false
verdict.c
atomics have a scope | !is_in_scope(conflict) | false
volatile excuses nothing | && [[is_synchronisation(conflict)]] | true
one value is harmless | conflict->is_same_value && both & TRAIT_WRITE | false
a value equal by chance is not | !stores_loaded_data(check->cluster, store) | true
marking is harmless | if ([[is_marking(conflict)]]) | false
Triton's spare reads are dropped | !is_used(block, read) | false
unless they are used | [[!is_used(block, read)]] ? | true
the toolkit's idioms pass | if ([[is_toolkit_idiom(cause, conflict)]]) | false
sites.c
a caller tells what a result is for | sites->uses[key[i - 1]].is_only_returned | false
uses.c
a poll keeps its address | !trace.is_carried | true
a guard decides about its atomic | decides(analysis, index, &analysis->atomics) | true
a test before a fence is a flag | decides(analysis, index, &analysis->fences) | false
marking.c
a mark is the same for all | is_uniform(marking, &operands[1], DEEPEST) | true
and nothing else follows from it | is_uniform(marking, &operands[0], DEEPEST) | true
locks.c
the last holder must release | section->released < needed | false
the first must acquire | previous->acquired < needed | false
"""


def pattern_of(text: str) -> str:
    """Matches the text however its lines are broken."""
    return r"\s+".join(map(re.escape, text.split(" ")))


def mutate(folder: Path) -> tuple[list[str], list[Path]]:
    """Writes the mutated sources. Returns the rules, by number, and the files."""
    rules: list[str] = []
    sources = []
    for name, *rows in map(str.splitlines, re.split(r"\n(?=\w+\.c\n)", MUTATIONS)[1:]):
        text = (DETECTOR / name).read_text()
        edits: dict[tuple[int, int], str] = {}
        for rule, place, other in (row.split(" | ") for row in rows):
            parts = re.split(r"\[\[|]](?!])", place) if "[[" in place else ["", place, ""]
            found = list(re.finditer("{}({}){}".format(*map(pattern_of, parts)), text))
            if len(found) != 1:
                sys.exit(f"{name} has this {len(found)} times: {place}")
            original = edits.get(found[0].span(1), found[0][1])
            edits[found[0].span(1)] = f"(mutant == {len(rules)} ? ({other}) : ({original}))"
            rules.append(rule)
        for (start, end), edit in sorted(edits.items(), reverse=True):
            text = text[:start] + edit + text[end:]
        sources.append(folder / name)
        sources[-1].write_text(f"extern int mutant;\n{text}")
    sources.append(folder / "mutant.c")
    sources[-1].write_text(
        "#include <stdlib.h>\nint mutant;\n"
        '__attribute__((constructor)) static void choose(void) { mutant = atoi(getenv("MUTANT")); }'
    )
    return rules, sources


def build(sources: list[Path], program: Path) -> None:
    """The sources take the place of the library's objects that define the same functions."""
    flags = shlex.split((ROOT / "build" / "compile.flags").read_text())
    link = shlex.split((ROOT / "build" / "link.flags").read_text())
    libraries = [word for word in link if word.startswith(("-l", "-L", "-Wl"))]
    objects = ["build/obj/cli/main.o", "build/libptxrun.a"]
    command = [*flags, "-w", "-o", str(program), *map(str, sources), *objects, *libraries]
    subprocess.run(command, cwd=ROOT, check=True)


def is_noticed(program: Path, mutant: int) -> bool:
    env = {**os.environ, "PTXRUN": str(program), "MUTANT": str(mutant)}
    return any(
        subprocess.run(["bats", file], env=env, capture_output=True, check=False).returncode != 0
        for file in TESTS
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        program = Path(folder) / "ptxrun"
        rules, sources = mutate(Path(folder))
        build(sources, program)
        if is_noticed(program, -1):
            sys.exit("the tests fail without any mutation")
        wanted = sys.argv[1:] or [""]
        chosen = [i for i, rule in enumerate(rules) if any(part in rule for part in wanted)]
        verdicts = pool.map(lambda mutant: is_noticed(program, mutant), chosen)
        survivors = [rules[i] for i, noticed in zip(chosen, verdicts, strict=True) if not noticed]
    for rule in survivors:
        print(f"not noticed: {rule}")
    print(f"{len(chosen) - len(survivors)} of {len(chosen)} mutations noticed")
    sys.exit(1 if survivors else 0)


if __name__ == "__main__":
    main()
