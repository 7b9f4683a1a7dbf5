#!/usr/bin/env python3
"""Prints seeded mutants of valid PTX with ptxas's verdicts, for build/unit/verify_test to read.

Each line is the verdict, the module and what ptxas said, with tabs between them. It needs the ptxas
of CUDA 13.0, whose ISA the table describes.
"""

import argparse
import sys

import mutants
import oracle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument(
        "--modules",
        type=float,
        default=0.05,
        help="the share that mutates declarations and calls, not instructions (%(default)s)",
    )
    parser.add_argument("--oddities", action="store_true", help="add those of oddities.txt")
    options = parser.parse_args()
    modules = mutants.make_mutants(options.seed, options.count, options.modules)
    answers = oracle.ask(modules)
    if options.oddities:
        oddities = [mutants.oddity(line) for line in mutants.read_lines("oddities.txt")]
        answers |= {module: oracle.ask_alone(module) for module in oddities}
        modules += oddities
    crashes = 0
    for module in modules:
        verdict, reason = answers[module]
        crashes += verdict == "crash"
        if verdict != "crash":
            print(verdict, module, reason, sep="\t")
    print(f"left out {crashes} on which ptxas crashed or hung", file=sys.stderr)


if __name__ == "__main__":
    main()
