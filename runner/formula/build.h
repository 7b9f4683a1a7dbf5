// What the parts of the compiler share. The builders pass a NULL operand on as a NULL result.
#ifndef PTXRUN_FORMULA_BUILD_H
#define PTXRUN_FORMULA_BUILD_H

#include "formula/compile.h"

Expr *build(Compiler *compiler, const Node *node, ExprKind kind, NumberKind gives);
// Also passes on what the operand needs.
void build_attach(Expr *expr, size_t position, Expr *operand);
Expr *build_unary(Compiler *compiler, const Node *node, ExprKind kind, NumberKind gives,
                  Expr *operand);
Expr *build_integer(Compiler *compiler, const Node *node, Integer value);
Expr *build_real(Compiler *compiler, const Node *node, double value);
Expr *build_index(Compiler *compiler, const Node *node);
// Works on integers if both are, else on reals.
Expr *build_binary(Compiler *compiler, const Node *node, Operator op, Expr *left, Expr *right);
Expr *build_choice(Compiler *compiler, const Node *node, Expr *condition, Expr *then,
                   Expr *otherwise);
Expr *build_conversion(Compiler *compiler, Expr *expr, NumberKind kind);
// 1 where `expr` is not zero, else 0.
Expr *build_truth(Compiler *compiler, Expr *expr);
// Refuses an address.
Expr *build_number(Compiler *compiler, Expr *expr);

// Counts a level of recursion; the caller then lowers `scope->depth` again.
bool compile_descend(Compiler *compiler, const Node *node);

// Vars, buffers and counters, then a module's variables.
bool compile_find(Compiler *compiler, const Node *node, Binding *binding);
// The same, but a symbol of no known type will do, as it does for an address.
bool compile_find_untyped(Compiler *compiler, const Node *node, Binding *binding);
// Whether the name is `letter` (i or j), or that with an axis, as in i0.
bool name_is_index(const char *name, char letter);
// Whether the name is an index or the variable of an enclosing sum.
bool compile_is_local(const Compiler *compiler, const char *name);
void *compile_unknown_name(Compiler *compiler, const Node *node);

Expr *compile_name(Compiler *compiler, const Node *node);
Expr *compile_call(Compiler *compiler, const Node *node);
// Whether the name is that of a function such as rand.
bool takes_no_arguments(const char *name);
// To the nearest integer, ties to even.
Expr *build_rounding(Compiler *compiler, Expr *real);

// For an EXPR_REDUCE that is otherwise complete.
const SumKeys *find_sum_keys(Compiler *compiler, const Expr *sum);

// x, x[i], v[i].pos[2] and the like.
Expr *compile_read(Compiler *compiler, const Node *node);
Expr *compile_address(Compiler *compiler, const Node *node, const Node *target);
// One read for each leaf of a whole element, or of a field that is an array.
bool compile_whole_read(Compiler *compiler, const Node *node, const ArrayType *type, Expr **leaves);

#endif
