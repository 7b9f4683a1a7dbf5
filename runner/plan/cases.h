// What [test] and [sweep] say, read without opening a module or a device.
#ifndef PTXRUN_PLAN_CASES_H
#define PTXRUN_PLAN_CASES_H

#include "backends/backends.h"
#include "plan/options.h"
#include "spec/spec.h"

typedef struct TestSettings {
    Location where;
    double timeout; // 0 where none is given
    Strings tags;
    bool check;
    DeviceNeed device;
    unsigned arch;
    bool arch_is_exact; // "90a": code for one architecture alone
} TestSettings;

// One combination of a sweep.
typedef struct Case {
    Assignments swept;   // in the order of [sweep], with values as they would be typed after -D
    Assignments defines; // for RunOptions: those given, and the swept ones
    const char *label;   // "n=64,tile=8"; "" without a sweep
    TestSettings test;
} Case;

typedef LIST(Case) Cases;

// Every combination that `where` keeps, the last var changing fastest; one case without a sweep.
// A define pins its var. Each of `sweeps` (--sweep VAR=A,B) replaces or adds a line of [sweep].
// `cases` starts empty.
bool cases_expand(const Spec *spec, const Assignments *defines, const Assignments *sweeps,
                  Arena *arena, Cases *cases, Error *error);

// For a run that takes no sweep. If `where` rules out the values that the spec and `defines` give,
// fills `chosen` with the first combination that it allows; else leaves it as it is.
bool cases_choose_plain(const Spec *spec, const Assignments *defines, Arena *arena, Case *chosen,
                        Error *error);

// The time limit of a run that takes no sweep; 0 for none. Mistakes are left for that run to
// report.
double cases_plain_timeout(const Spec *spec, const Assignments *defines);

#endif
