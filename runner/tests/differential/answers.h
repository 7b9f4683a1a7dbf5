// What the GPU answered. For each form the file has two lines: its text, then in hexadecimal a
// digest of all its results and the first of them in full, case by case. Those are the edge cases,
// where a mismatch is likeliest, so that most can be shown without a GPU.
#ifndef PTXRUN_TESTS_DIFFERENTIAL_ANSWERS_H
#define PTXRUN_TESTS_DIFFERENTIAL_ANSWERS_H

#include "base/map.h"
#include "tests/differential/forms.h"

enum { RECORDED_CASES = 4096 };

// The operands of a form, each array [operands][cases].
typedef struct Trial {
    const Form *form;
    unsigned cases;
    const uint64_t *inputs;
    const uint64_t *results;
} Trial;

void answers_print(const Trial *gpu);

// From standard input: a map from each form's text to its second line.
bool answers_read(Arena *arena, Map *answers, Error *error);

// Each prints the first cases that differ, and says whether none does.
bool answers_check(const Trial *cpu, const Map *answers);
bool answers_compare(const Trial *cpu, const uint64_t *gpu_results);

#endif
