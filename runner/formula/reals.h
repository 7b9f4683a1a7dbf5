// The functions of reals that formulas may call.
#ifndef PTXRUN_FORMULA_REALS_H
#define PTXRUN_FORMULA_REALS_H

#include "formula/expr.h"

const RealFunction *real_function_find(const char *name);
void real_functions_offer(Suggestion *suggestion);

#endif
