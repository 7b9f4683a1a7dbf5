// What operands.c, vectors.c and addresses.c share. Each check gives false once it has refused.
#ifndef PTXRUN_PTX_VERIFY_OPERAND_H
#define PTXRUN_PTX_VERIFY_OPERAND_H

#include "ptx/verify/pattern.h"

// One operand of the current instruction, or a part of it.
typedef struct OperandCheck {
    Verifier *verifier;
    uint32_t index;
    Pattern pattern;
} OperandCheck;

// A register, special or not, as the instruction sees it once a selector has picked a lane.
typedef struct RegisterShape {
    PtxType type;
    unsigned lanes;
} RegisterShape;

static inline bool is_integer(PtxType type)
{
    const PtxTypeInfo *info = ptx_type_info(type);
    return (info->kind == PTX_CLASS_SIGNED || info->kind == PTX_CLASS_UNSIGNED) &&
           info->elements == 1;
}

static inline bool is_bits(PtxType type)
{
    return ptx_type_info(type)->kind == PTX_CLASS_BITS;
}

static inline bool is_opaque(const PtxVariable *variable)
{
    return ptx_type_info(variable->type)->kind == PTX_CLASS_OPAQUE || variable->space == PTX_TEX;
}

bool refuse_operand(const OperandCheck *check, const PtxOperand *operand, const char *must);
bool pattern_takes_predicate(const Pattern *pattern);
bool check_operand_type(const OperandCheck *check, const PtxOperand *operand, PtxType type);
bool words_contain_number(const Words *numbers, int64_t value);
bool check_constant_range(const OperandCheck *check, const PtxOperand *operand);
PtxType untyped_of_width(unsigned bits);
bool find_register_shape(const OperandCheck *check, const PtxOperand *operand,
                         RegisterShape *shape);
bool check_register_operand(const OperandCheck *check, const PtxOperand *operand, unsigned lanes);
bool check_variable_space(const OperandCheck *check, const PtxVariable *variable,
                          bool may_be_generic);
bool check_index_register(const OperandCheck *check, const PtxOperand *index);
bool check_operand_signs(const OperandCheck *check, const PtxOperand *operand);
bool check_scalar_operand(const OperandCheck *check, const PtxOperand *operand);

// A scalar or a vector, as the pattern has it.
bool check_value_operand(const OperandCheck *check, const PtxOperand *operand);
bool check_address_operand(const OperandCheck *check, const PtxOperand *address);
bool check_object_operand(const OperandCheck *check, const PtxOperand *address);

#endif
