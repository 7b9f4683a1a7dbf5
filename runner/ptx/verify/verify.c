#include "ptx/verify/verify.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "ptx/verify/verifier.h"

// Less text than this for each thread is not worth starting it.
enum { BYTES_PER_WORKER = 512 << 10 };

static Verifier verifier_for(const PtxModule *module, Error *error)
{
    return (Verifier){.module = module, .target = ptx_target_parse(module->target), .error = error};
}

static bool check_flaw(Verifier *verifier, const PtxFlaw *flaw)
{
    if (flaw->line)
        verifier_refuse(verifier, false, flaw->line, "%s", flaw->message);
    return !flaw->line;
}

// All the tcgen05 instructions of a function work on one block, or all on a pair.
static bool check_cta_groups(Verifier *verifier)
{
    const PtxBody *body = verifier->body;
    bool has_single = false;
    bool has_pair = false;
    for (size_t i = 0; verifier->target.suffix && i < body->instructions.count; i++) {
        const PtxInstruction *instruction = &body->instructions.items[i];
        if (instruction->op < PTX_OP_TCGEN05_ALLOC || instruction->op > PTX_OP_TCGEN05_WAIT_ST)
            continue;
        has_single |= ptx_has_modifier(instruction, "cta_group::1");
        has_pair |= ptx_has_modifier(instruction, "cta_group::2");
        if (has_single && has_pair) {
            verifier_refuse(verifier, false, instruction->line,
                            "'%s' has both .cta_group::1 and .cta_group::2", body->function->name);
            return false;
        }
    }
    return true;
}

// For PTX that a compiler wrote, the user's line says more than the PTX's.
static void quote_instruction(Verifier *verifier)
{
    const PtxInstruction *instruction = verifier->instruction;
    Location source = ptx_source_location(verifier->module, instruction->loc);
    error_append(verifier->error, "\n%.300s",
                 ptx_span_text(verifier->module, instruction->span, &verifier->arena));
    if (source.file)
        error_append(verifier->error, "\nfrom %s:%u", source.file, source.line);
}

// With `is_strict`, every refusal counts, even in a module that is newer than the table.
static bool check_body(Verifier *verifier, const PtxBody *body, bool is_strict)
{
    Error *error = verifier->error;
    verifier->body = body;
    for (size_t i = 0; i < body->declarations.count; i++) {
        if (!verify_variable(verifier, &body->declarations.items[i]) &&
            (is_strict || refusal_stands(verifier)))
            return false;
    }
    for (size_t i = 0; i < body->variables.count; i++) {
        if (!verify_variable(verifier, body->variables.items[i]) &&
            (is_strict || refusal_stands(verifier)))
            return false;
    }
    for (size_t i = 0; i < body->instructions.count; i++) {
        verifier->instruction = &body->instructions.items[i];
        // Wording a refusal takes a search of all names, so it waits until one stands.
        verifier->error = NULL;
        bool passes = verify_instruction(verifier) || (!is_strict && !refusal_stands(verifier));
        verifier->error = error;
        if (!passes) {
            verify_instruction(verifier);
            quote_instruction(verifier);
            return false;
        }
    }
    return (check_flaw(verifier, &body->flaw) && verify_labels(verifier) &&
            check_cta_groups(verifier)) ||
           (!is_strict && !refusal_stands(verifier));
}

static bool check_function_body(void *verifiers, unsigned worker, uint64_t index, Error *error)
{
    Verifier *verifier = (Verifier *)verifiers + worker;
    const PtxModule *module = verifier->module;
    const PtxFunction *function = module->functions.items[index];
    if (!function->has_body)
        return true;
    verifier->error = error;
    PtxBody body = {0};
    bool is_valid = ptx_body_parse(module, function, &body, error)
                        ? check_body(verifier, &body, false)
                        : module->version > PTX_ISA_VERSION || error->status != STATUS_INVALID;
    ptx_body_free(&body);
    return is_valid;
}

bool ptx_verify(const PtxModule *module, Error *error)
{
    unsigned workers = (unsigned)MIN_OF(parallel_workers(), 1 + module->size / BYTES_PER_WORKER);
    Verifier *verifiers = memory_alloc(workers, sizeof *verifiers);
    for (unsigned i = 0; i < workers; i++)
        verifiers[i] = verifier_for(module, error);
    bool is_valid =
        (check_flaw(verifiers, &module->flaw) || !refusal_stands(verifiers)) &&
        verify_interface(verifiers) && verify_limits(verifiers) &&
        parallel_for(module->functions.count, workers, check_function_body, verifiers, error);
    for (unsigned i = 0; i < workers; i++)
        arena_free(&verifiers[i].arena);
    free(verifiers);
    return is_valid;
}

PtxVerifier *ptx_verifier_create(const PtxModule *module)
{
    Verifier *verifier = memory_alloc(1, sizeof *verifier);
    *verifier = verifier_for(module, NULL);
    return verifier;
}

void ptx_verifier_free(PtxVerifier *verifier)
{
    if (verifier)
        arena_free(&verifier->arena);
    free(verifier);
}

bool ptx_verify_kernel(PtxVerifier *verifier, const PtxFunction *kernel, Error *error)
{
    Arena arena = {0};
    Map seen = {0};
    LIST(const PtxFunction *) reached = {0};
    *LIST_ADD(&arena, &reached) = kernel;
    bool is_valid = true;
    for (size_t i = 0; is_valid && i < reached.count; i++) {
        const PtxFunction *function = reached.items[i];
        function = function->alias_of ? function->alias_of : function;
        if (map_get(&seen, function->name))
            continue;
        map_put(&seen, &arena, function->name, &seen);
        is_valid = check_function_body(verifier, 0, function->index, error);
        for (size_t j = 0; j < function->uses.count; j++) {
            if (function->uses.items[j].function)
                *LIST_ADD(&arena, &reached) = function->uses.items[j].function;
        }
    }
    arena_free(&arena);
    return is_valid;
}

bool ptx_parse_known_body(const PtxModule *module, const PtxFunction *function, PtxBody *body,
                          Error *error)
{
    bool is_known = ptx_body_parse(module, function, body, error);
    if (module->version <= PTX_ISA_VERSION)
        return is_known;
    Verifier verifier = verifier_for(module, error);
    is_known = is_known && check_body(&verifier, body, true);
    arena_free(&verifier.arena);
    if (!is_known) {
        ptx_blame_version(module, error);
        error_append(error, " Run it on a GPU.");
    }
    return is_known;
}
