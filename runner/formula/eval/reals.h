// The functions of reals that formulas may call.
#ifndef PTXRUN_FORMULA_EVAL_REALS_H
#define PTXRUN_FORMULA_EVAL_REALS_H

#include "formula/eval/expr.h"

const RealFunction *real_function_find(const char *name);
void real_functions_offer(Suggestion *suggestion);

#endif
