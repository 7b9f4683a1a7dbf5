// The input is a spec, which is taken as far as --dry-run goes, and expanded into cases.
#include "plan/cases.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Spec spec = {0};
    Cases cases = {0};
    const Assignments none = {0};
    Error error;
    if (!spec_parse("specs/fuzz.ini", (const char *)data, size, &spec, &error) ||
        !cases_expand(&spec, &none, &none, &spec.arena, &cases, &error))
        fuzz_check_error(&error);
    spec_free(&spec);
    fuzz_run_spec((const char *)data, size, (RunOptions){.dry_run = true});
    return 0;
}
