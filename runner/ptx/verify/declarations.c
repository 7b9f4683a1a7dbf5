// The header of a module, and its variables and functions apart from their bodies.
#include "base/text.h"
#include "ptx/verify/verifier.h"

enum { OLD_PARAM_LIMIT = 4352, PARAM_LIMIT = 32764 };

static bool check_header(Verifier *verifier)
{
    const PtxModule *module = verifier->module;
    unsigned since = ptx_target_version(verifier->target);
    if (module->version > PTX_ISA_VERSION)
        return true;
    if (!ptx_version_exists(module->version))
        return REFUSE_AT(verifier, module->version_line, "PTX has no version %u.%u",
                         module->version / 10, module->version % 10);
    if (!since)
        return REFUSE_AT(verifier, module->target_line, "PTX has no target '%s'", module->target);
    if (!require_isa(verifier, module->target_line, module->target, since, 0))
        return false;
    if (module->has_address_size && module->address_size == 32)
        return REFUSE_AT(verifier, module->target_line,
                         "CUDA has dropped 32-bit code; compile with .address_size 64");
    if (module->is_debug && !module->has_debug_info)
        return REFUSE_AT(verifier, module->target_line,
                         "the target says debug, but the module has no debug information");
    return !module->has_address_size ||
           require_isa(verifier, module->target_line, ".address_size", 23, 0);
}

static bool refuse_variable(Verifier *verifier, const PtxVariable *variable, const char *problem)
{
    verifier_refuse(verifier, false, variable->line, "'%s' %s", variable->name, problem);
    return false;
}

static const char *type_problem(const Verifier *verifier, const PtxVariable *variable)
{
    enum { WIDEST_VECTOR = 16 };
    const PtxTypeInfo *type = ptx_type_info(variable->type);
    bool is_kernel_param = variable->owner == PTX_OF_PARAMS && variable->space == PTX_PARAM;
    if (type->kind == PTX_CLASS_OPAQUE) {
        if (variable->type == PTX_SAMPLERREF && !verifier->module->has_independent_samplers)
            return "is a sampler, which needs texmode_independent in .target";
        if (variable->lanes > 1 || variable->linkage == PTX_COMMON)
            return "is a texture, sampler or surface, and so cannot be a vector or .common";
        bool is_global = variable->space == PTX_GLOBAL && variable->owner == PTX_OF_MODULE;
        return is_global || is_kernel_param ? NULL
                                            : "must be a .global of the module or a parameter";
    }
    if (!ptx_type_is_fundamental(variable->type))
        return "has a type that only instructions take; declare it as bits, such as .b16";
    if (variable->type == PTX_PRED && (variable->space != PTX_REG || variable->lanes > 1))
        return "is a predicate, and so must be a scalar in .reg";
    if (variable->lanes > 4 || variable->lanes * type->size > WIDEST_VECTOR)
        return "is a vector of more than 4 elements or 128 bits";
    if (variable->space == PTX_PARAM && !variable->is_array &&
        (variable->lanes > 1 || variable->type == PTX_F16X2))
        return "is a vector, which .param cannot hold; declare it as an array of .b8";
    return NULL;
}

static const char *space_problem(const Verifier *verifier, const PtxVariable *variable)
{
    PtxSpace space = variable->space;
    unsigned version = verifier->module->version;
    if (variable->owner == PTX_OF_MODULE && space == PTX_PARAM)
        return "is in .param, and so must be declared in a function";
    // ptxas says the same of .local, but the driver loads that.
    if (variable->owner == PTX_OF_MODULE && space == PTX_REG && verifier->module->uses_abi)
        return "is in .reg, and so must be declared in a function from .version 3.0 on";
    if (space == PTX_TEX && version >= 15)
        return "is in .tex, which ended with .version 1.4; declare it as .global .texref";
    if (space == PTX_REG && variable->is_array)
        return "is an array, which .reg cannot hold; declare a range, as in %r<4>";
    if (space != PTX_GLOBAL && (variable->is_managed || variable->linkage == PTX_COMMON))
        return "is managed or .common, and so must be in .global";
    bool is_param = variable->owner != PTX_OF_MODULE && variable->owner != PTX_OF_BODY;
    if (is_param && space != PTX_PARAM && space != PTX_REG)
        return "is a parameter, and so must be in .param or .reg";
    if (variable->is_unsized && variable->linkage != PTX_EXTERN && !is_param)
        return "needs a size, since it is not .extern";
    return NULL;
}

static const char *initializer_problem(const PtxVariable *variable)
{
    const PtxInitializer *initializer = variable->initializer;
    if (!initializer)
        return NULL;
    if (variable->space != PTX_GLOBAL && variable->space != PTX_CONST)
        return "cannot have an initial value; only .global and .const variables can";
    if (variable->linkage == PTX_EXTERN)
        return "is .extern, and so cannot have an initial value";
    if (variable->type == PTX_F16 || variable->type == PTX_F16X2)
        return "cannot have an initial value as .f16; declare it as bits";
    for (size_t i = 0; i < initializer->relocations.count; i++) {
        const PtxVariable *pointee = initializer->relocations.items[i].variable;
        if (pointee == variable)
            return "cannot start with its own address";
        if (pointee && pointee->space != PTX_GLOBAL && pointee->space != PTX_CONST)
            return "can start with the addresses of .global and .const variables only";
    }
    return NULL;
}

bool verify_variable(Verifier *verifier, const PtxVariable *variable)
{
    const char *problem = type_problem(verifier, variable);
    problem = problem ? problem : space_problem(verifier, variable);
    problem = problem ? problem : initializer_problem(variable);
    if (problem)
        return refuse_variable(verifier, variable, problem);
    unsigned line = variable->line;
    return (variable->type != PTX_B128 || require_isa(verifier, line, ".b128", 83, 70)) &&
           (variable->type != PTX_F16X2 || require_isa(verifier, line, ".f16x2", 42, 53)) &&
           (!variable->is_managed || require_isa(verifier, line, ".managed", 40, 30)) &&
           (variable->linkage != PTX_WEAK || require_isa(verifier, line, ".weak", 31, 0)) &&
           (variable->linkage != PTX_COMMON || require_isa(verifier, line, ".common", 50, 20));
}

bool verify_params(Verifier *verifier, const PtxFunction *function, const PtxParams *params)
{
    for (size_t i = 0; i < params->count; i++) {
        const PtxVariable *param = &params->items[i];
        bool is_result = params == &function->results;
        const char *problem = NULL;
        if (function->is_entry && param->space != PTX_PARAM)
            problem = "is a kernel's parameter, and so must be in .param";
        else if (!function->is_entry && param->is_pointer)
            problem = "is marked .ptr, which only a kernel's parameters can be";
        else if (param->is_unsized && (function->is_entry || is_result || i + 1 < params->count))
            problem = "needs a size; only the last parameter of a .func may lack one";
        else if (is_result && params->count > 1 && param->space != PTX_REG)
            problem = "is one of several results, and so must be in .reg";
        if (problem)
            return refuse_variable(verifier, param, problem);
        if (!verify_variable(verifier, param) ||
            (param->is_unsized &&
             !require_isa(verifier, param->line, "an unsized parameter", 60, 30)))
            return false;
    }
    return true;
}

static bool check_bounds(Verifier *verifier, const PtxFunction *function)
{
    const PtxBounds *bounds = &function->bounds;
    const char *problem = NULL;
    if (bounds->maxntid[0] && bounds->reqntid[0])
        problem = "cannot have both .maxntid and .reqntid";
    else if (bounds->cluster[0] && bounds->maxclusterrank)
        problem = "cannot have both .reqnctapercluster and .maxclusterrank";
    else if (bounds->blocks_are_clusters && (!bounds->reqntid[0] || !bounds->cluster[0]))
        problem = "has .blocksareclusters, which needs .reqntid and .reqnctapercluster";
    else if (function->no_return && function->results.count)
        problem = "is .noreturn, and so cannot have a result";
    if (problem) {
        verifier_refuse(verifier, false, function->line, "'%s' %s", function->name, problem);
        return false;
    }
    unsigned line = function->line;
    bool has_cluster = bounds->cluster[0] || bounds->maxclusterrank || bounds->explicit_cluster;
    return (!has_cluster || require_isa(verifier, line, "a directive about clusters", 78, 90)) &&
           (!bounds->blocks_are_clusters ||
            require_isa(verifier, line, ".blocksareclusters", 90, 90)) &&
           (!function->no_return || require_isa(verifier, line, ".noreturn", 64, 30));
}

static bool check_alias(Verifier *verifier, const PtxFunction *alias)
{
    const PtxFunction *original = alias->alias_of;
    if (alias->is_entry || original->is_entry || original->linkage == PTX_WEAK ||
        !ptx_same_prototype(alias, original))
        return REFUSE_AT(verifier, alias->line,
                         "'%s' cannot be an alias of '%s', which must be a .func with the same "
                         "prototype, and not .weak",
                         alias->name, original->name);
    return require_isa(verifier, alias->line, ".alias", 63, 30);
}

static bool check_function(Verifier *verifier, const PtxFunction *function)
{
    unsigned line = function->line;
    if (function->has_body && function->linkage == PTX_EXTERN)
        return REFUSE_AT(verifier, line, "'%s' has a body, and so cannot be .extern",
                         function->name);
    if (!function->has_body && !function->alias_of && function->linkage != PTX_EXTERN)
        return REFUSE_AT(verifier, line,
                         "'%s' is declared but never defined; mark it .extern if another file "
                         "defines it",
                         function->name);
    if (function->is_entry && function->param_size > PARAM_LIMIT)
        return REFUSE_AT(verifier, line, "the parameters of '%s' take %llu bytes; the limit is %d",
                         function->name, (unsigned long long)function->param_size, PARAM_LIMIT);
    if (function->is_entry && function->param_size > OLD_PARAM_LIMIT &&
        !require_isa(verifier, line, "a kernel with over 4352 bytes of parameters", 81, 70))
        return false;
    return verify_params(verifier, function, &function->results) &&
           verify_params(verifier, function, &function->params) &&
           check_bounds(verifier, function) &&
           (function->linkage != PTX_WEAK || require_isa(verifier, line, ".weak", 31, 0)) &&
           (!function->alias_of || check_alias(verifier, function));
}

bool verify_interface(Verifier *verifier)
{
    const PtxModule *module = verifier->module;
    if (!check_header(verifier))
        return false;
    for (size_t i = 0; i < module->variables.count; i++) {
        if (!verify_variable(verifier, module->variables.items[i]) && refusal_stands(verifier))
            return false;
    }
    for (size_t i = 0; i < module->functions.count; i++) {
        if (!check_function(verifier, module->functions.items[i]) && refusal_stands(verifier))
            return false;
    }
    return true;
}
