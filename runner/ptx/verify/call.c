// Calls, and the lists of targets that indirect calls and branches name.
#include "base/text.h"
#include "ptx/parse/constant.h"
#include "ptx/verify/verifier.h"

// call (results), callee, (arguments), targets. All but the callee may be absent.
typedef struct Call {
    const PtxOperand *results;
    const PtxOperand *callee;
    const PtxOperand *arguments;
    const PtxOperand *targets;
} Call;

static bool refuse_argument(Verifier *verifier, const PtxOperand *actual, const PtxVariable *formal,
                            const char *callee, const char *problem)
{
    Arena *arena = &verifier->arena;
    const char *shape =
        formal->is_array ? arena_printf(arena, "[%llu]", (unsigned long long)formal->count) : "";
    return REFUSE_ALWAYS(verifier, "'%s' %s; '%s' declares %s as .align %u .%s%s",
                         ptx_span_text(verifier->module, actual->span, arena), problem, callee,
                         formal->name, formal->alignment, ptx_type_info(formal->type)->name, shape);
}

// What is wrong with passing a variable; NULL where nothing is.
static const char *variable_problem(const PtxVariable *actual, const PtxVariable *formal)
{
    if (actual->space != PTX_PARAM || actual->owner != PTX_OF_BODY)
        return "must be copied to a register or a .param variable of the body to be passed";
    bool fits = formal->is_array
                    ? actual->is_array && (formal->is_unsized || actual->size == formal->size)
                    : !actual->is_array && type_fits(formal->type, actual->type, false);
    if (!fits)
        return "has the wrong type or size";
    return actual->alignment == formal->alignment ? NULL : "has another alignment";
}

static const char *argument_problem(const PtxOperand *actual, const PtxVariable *formal,
                                    bool is_result)
{
    if (actual->has_offset || actual->selector || actual->negated || actual->minus)
        return "must be a plain name";
    bool fits = !formal->is_array;
    switch (actual->kind) {
    case PTX_OPERAND_VARIABLE:
        return variable_problem(actual->variable, formal);
    case PTX_OPERAND_SINK:
        return is_result ? NULL : "cannot be passed";
    case PTX_OPERAND_REGISTER:
        fits &= actual->reg->lanes == formal->lanes &&
                type_fits(formal->type, actual->reg->type, false);
        break;
    case PTX_OPERAND_CONSTANT: {
        PtxClass kind = ptx_type_info(formal->type)->kind;
        fits &= !is_result && (kind == PTX_CLASS_BITS ||
                               (kind == PTX_CLASS_FLOAT) == ptx_constant_is_real(actual->constant));
        break;
    }
    default:
        return "must be copied to a register to be passed";
    }
    return fits ? NULL : "has the wrong type or size";
}

static bool check_list(Verifier *verifier, const PtxOperand *list, const PtxFunction *callee,
                       bool is_result)
{
    const PtxParams *formals = is_result ? &callee->results : &callee->params;
    uint32_t count = list ? list->count : 0;
    // The unsized array that holds variable arguments may be left out.
    bool leaves_out = count + 1 == formals->count && formals->items[count].is_unsized;
    if (count != formals->count && !leaves_out)
        return REFUSE_ALWAYS(verifier, "'%s' has %zu %s%s, but the call has %u", callee->name,
                             formals->count, is_result ? "result" : "parameter",
                             plural(formals->count), count);
    for (uint32_t i = 0; i < count; i++) {
        const PtxVariable *formal = &formals->items[i];
        if (!check_declared(verifier, &list->items[i]))
            return false;
        const char *problem = argument_problem(&list->items[i], formal, is_result);
        if (problem)
            return refuse_argument(verifier, &list->items[i], formal, callee->name, problem);
    }
    return true;
}

static bool check_widths(Verifier *verifier, const PtxFunction *function, const PtxParams *params)
{
    for (size_t i = 0; verifier->module->uses_abi && i < params->count; i++) {
        const PtxVariable *param = &params->items[i];
        const PtxTypeInfo *type = ptx_type_info(param->type);
        if (!param->is_array && param->size < sizeof(uint32_t) && type->kind != PTX_CLASS_BITS &&
            param->type != PTX_F16)
            return REFUSE(verifier, "'%s' of '%s' is .%s, which a call cannot pass; make it .b32",
                          param->name, function->name, type->name);
    }
    return true;
}

bool check_callable(Verifier *verifier, const PtxFunction *function)
{
    return check_widths(verifier, function, &function->results) &&
           check_widths(verifier, function, &function->params);
}

static bool check_against(Verifier *verifier, const Call *call, const PtxFunction *callee)
{
    return check_list(verifier, call->results, callee, true) &&
           check_list(verifier, call->arguments, callee, false);
}

static bool check_indirect(Verifier *verifier, const Call *call)
{
    const PtxOperand *targets = call->targets;
    PtxType type = call->callee->reg->type;
    if (call->callee->reg->lanes > 1 ||
        (!type_fits(PTX_U64, type, false) && !type_fits(PTX_U32, type, false)))
        return REFUSE_ALWAYS(verifier, "'%s' is .%s, which cannot hold a function's address",
                             call->callee->reg->name, ptx_type_info(type)->name);
    if (!require_isa(verifier, 0, "a call through a register", 21, 20) ||
        (targets && !check_declared(verifier, targets)))
        return false;
    const PtxLabel *label = targets && targets->kind == PTX_OPERAND_LABEL ? targets->label : NULL;
    const PtxInitializer *table =
        targets && targets->kind == PTX_OPERAND_VARIABLE ? targets->variable->initializer : NULL;
    if (label && label->kind == PTX_LABEL_PROTOTYPE)
        return check_against(verifier, call, label->prototype) &&
               check_callable(verifier, label->prototype);
    if (label && label->kind == PTX_LABEL_CALL_TARGETS) {
        for (uint32_t i = 0; i < label->target_count; i++) {
            const PtxOperand *target = &label->targets[i];
            if (target->kind == PTX_OPERAND_FUNCTION &&
                !check_against(verifier, call, target->function))
                return false;
        }
        return true;
    }
    if (table && table->relocations.count && table->relocations.items[0].function)
        return check_against(verifier, call, table->relocations.items[0].function);
    return REFUSE_ALWAYS(verifier, "a call through a register must end with a .callprototype, "
                                   "a .calltargets list or a table of functions");
}

bool verify_call(Verifier *verifier)
{
    const PtxInstruction *instruction = verifier->instruction;
    const PtxOperand *operands = instruction->operands;
    uint32_t count = instruction->operand_count;
    uint32_t next = 0;
    Call call = {0};
    if (next < count && operands[next].kind == PTX_OPERAND_LIST)
        call.results = &operands[next++];
    if (next < count)
        call.callee = &operands[next++];
    if (next < count && operands[next].kind == PTX_OPERAND_LIST)
        call.arguments = &operands[next++];
    if (next < count)
        call.targets = &operands[next++];

    const PtxOperand *callee = call.callee;
    if (callee && !check_declared(verifier, callee))
        return false;
    bool is_plain = callee && next == count && !callee->has_offset && !callee->selector &&
                    !callee->negated && !callee->minus;
    if (is_plain && callee->kind == PTX_OPERAND_REGISTER)
        return check_indirect(verifier, &call);
    if (!is_plain || callee->kind != PTX_OPERAND_FUNCTION || call.targets)
        return REFUSE(verifier, "a call is written as 'call (result), function, (arguments);'");
    if (callee->function->is_entry)
        return REFUSE_ALWAYS(verifier, "'%s' is a kernel; only a .func can be called",
                             callee->function->name);
    return check_against(verifier, &call, callee->function) &&
           check_callable(verifier, callee->function);
}

bool verify_labels(Verifier *verifier)
{
    const PtxBody *body = verifier->body;
    for (size_t i = 0; i < body->labels.count; i++) {
        const PtxLabel *label = body->labels.items[i];
        bool lists_labels = label->kind == PTX_LABEL_BRANCH_TARGETS;
        if (label->kind != PTX_LABEL_CODE &&
            !require_isa(verifier, label->line, "a list of targets or a prototype", 21, 20))
            return false;
        const PtxFunction *prototype = label->prototype;
        if (prototype && (!verify_params(verifier, prototype, &prototype->results) ||
                          !verify_params(verifier, prototype, &prototype->params)))
            return false;
        for (uint32_t j = 0; j < label->target_count; j++) {
            const PtxOperand *target = &label->targets[j];
            if (target->kind != (lists_labels ? PTX_OPERAND_LABEL : PTX_OPERAND_FUNCTION))
                return REFUSE_AT(verifier, label->line, "'%s' in the list '%s' is not a %s",
                                 ptx_span_text(body->module, target->span, &verifier->arena),
                                 label->name, lists_labels ? "label in scope" : "function");
        }
    }
    return true;
}
