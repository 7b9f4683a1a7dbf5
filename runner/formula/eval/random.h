// The streams behind rand(), randn() and randint().
#ifndef PTXRUN_FORMULA_EVAL_RANDOM_H
#define PTXRUN_FORMULA_EVAL_RANDOM_H

#include <stdint.h>

// The stream of the formula's `call`th random call, counted from 0, in the array of that name.
uint64_t random_key(uint64_t seed, const char *array_name, unsigned call);

#endif
