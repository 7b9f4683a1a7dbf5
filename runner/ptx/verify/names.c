// Names that are declared nowhere, or too late.
#include <string.h>

#include "base/suggest.h"
#include "base/text.h"
#include "ptx/verify/verifier.h"

static bool refuse_undeclared(Verifier *verifier, const PtxOperand *operand)
{
    // A later ISA may have more special registers, whose names are never just a stem and a number.
    size_t stem = strcspn(operand->name, "0123456789");
    bool may_be_special = operand->kind == PTX_OPERAND_SPECIAL && stem > strlen("%rd");
    verifier_refuse(verifier, !may_be_special, 0, "'%s' is not declared", operand->name);
    if (!verifier->error)
        return false;
    const PtxBody *body = verifier->body;
    const PtxParams *params = &body->function->params;
    Suggestion suggestion = {.typed = operand->name};
    for (size_t i = 0; i < PTX_SPECIAL_REGISTER_COUNT; i++) {
        if (may_be_special && !PTX_SPECIAL_REGISTERS[i].numbered)
            suggestion_offer(&suggestion, PTX_SPECIAL_REGISTERS[i].name);
    }
    for (size_t i = 0; i < body->labels.count; i++)
        suggestion_offer(&suggestion, body->labels.items[i]->name);
    for (size_t i = 0; i < body->variables.count; i++)
        suggestion_offer(&suggestion, body->variables.items[i]->name);
    for (size_t i = 0; i < params->count; i++)
        suggestion_offer(&suggestion, params->items[i].name);
    for (size_t i = 0; i < body->module->variables.count; i++)
        suggestion_offer(&suggestion, body->module->variables.items[i]->name);
    for (size_t i = 0; i < body->module->functions.count; i++)
        suggestion_offer(&suggestion, body->module->functions.items[i]->name);
    for (size_t i = 0; i < body->registers.count && !operand->name[stem]; i++)
        suggestion_offer(&suggestion, body->registers.items[i]->name);
    if (suggestion.best && string_equals(suggestion.best, operand->name))
        error_append(verifier->error, " in a scope that reaches this line");
    else
        suggestion_append(&suggestion, verifier->error);
    return false;
}

bool check_declared(Verifier *verifier, const PtxOperand *operand)
{
    const char *name = NULL;
    uint32_t declared_at = 0;
    if (operand->kind == PTX_OPERAND_NAME ||
        (operand->kind == PTX_OPERAND_SPECIAL && !ptx_special_register(operand->name)))
        return refuse_undeclared(verifier, operand);
    if (operand->kind == PTX_OPERAND_VARIABLE) {
        name = operand->variable->name;
        declared_at = operand->variable->declared_at;
    } else if (operand->kind == PTX_OPERAND_FUNCTION) {
        name = operand->function->name;
        declared_at = operand->function->declared_at;
    } else if (operand->kind == PTX_OPERAND_LABEL && operand->label->kind != PTX_LABEL_CODE) {
        name = operand->label->name;
        declared_at = operand->label->declared_at;
    }
    return declared_at <= operand->span.start ||
           REFUSE_ALWAYS(verifier, "'%s' is used before its declaration; declare it further up",
                         name);
}
