#include "ptx/verify/verifier.h"

#include <stdarg.h>
#include <stdio.h>

void verifier_refuse(Verifier *verifier, bool is_certain, unsigned line, const char *format, ...)
{
    verifier->is_certain = is_certain;
    Error *error = verifier->error;
    if (!error)
        return;
    Location where = {verifier->module->path, line ? line : verifier->instruction->line, 0};
    error_set(error, STATUS_INVALID, where, "%s", "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

bool refusal_stands(const Verifier *verifier)
{
    return verifier->is_certain || verifier->module->version <= PTX_ISA_VERSION;
}

bool verifier_has_version(const Verifier *verifier, unsigned version)
{
    // 5.1 was never published, and ptxas takes it for 6.0.
    unsigned own = verifier->module->version;
    return (own == 51 ? 60 : own) >= version;
}

bool require_isa(Verifier *verifier, unsigned line, const char *what, unsigned version,
                 unsigned arch)
{
    const PtxModule *module = verifier->module;
    if (module->arch < arch)
        return REFUSE_AT(verifier, line,
                         "%s needs .target sm_%u or later; the module has .target %s", what, arch,
                         module->target);
    return verifier_has_version(verifier, version) ||
           REFUSE_AT(verifier, line,
                     "%s needs .version %u.%u or later; the module has .version %u.%u", what,
                     version / 10, version % 10, module->version / 10, module->version % 10);
}
