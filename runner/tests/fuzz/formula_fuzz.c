// The input is a formula, which is evaluated in each kind of place where a spec can have one.
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

static const char DECLARATIONS[] = "[module]\nfile = ../ptx/saxpy.ptx\n"
                                   "[types]\nBody = { f32 pos[3], f64 mass, ptr next }\n"
                                   "[vars]\nn = 8\na = 2.5\nbig = 0xFFFFFFFFFFFFFFFF\n"
                                   "[buffers]\nx = f32[n]: i\ny = f32[n]\nm = i32[3, 4]: i0 - i1\n"
                                   "v = float2[n]: {i, -i}\nb = Body[2]\n";
#define LAUNCH "[launch]\ngrid = 1\nblock = 1\n"

static const char *const PLACES[] = {
    "[vars]\nz = ",
    "z = f16[5, 7]: ",
    "z = u64[40]: ",
    "z = Body[2]: ",
    LAUNCH "params = n, ",
    LAUNCH "params = 1, a, x, y\n[expect m]\nholds = ",
    LAUNCH "params = 1, a, x, y\n[expect v]\nequals = ",
};

// A mistake in the declarations would end every run before its formula.
static void check_declarations(void)
{
    static bool is_checked;
    if (is_checked)
        return;
    is_checked = true;
    Text spec = {0};
    text_printf(&spec, "%s" LAUNCH "params = 1, a, x, y\n", DECLARATIONS);
    if (fuzz_run_spec(spec.bytes, spec.length, (RunOptions){0}) == STATUS_INVALID)
        abort();
    text_free(&spec);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_declarations();
    for (size_t i = 0; i < COUNT_OF(PLACES); i++) {
        Text spec = {0};
        text_printf(&spec, "%s%s", DECLARATIONS, PLACES[i]);
        // On one line, so that it cannot start a section of its own.
        for (size_t k = 0; k < size; k++)
            text_add_char(&spec, (char)(data[k] == '\n' || data[k] == '\r' ? ' ' : data[k]));
        text_add(&spec, "\n" LAUNCH "params = 1, a, x, y\n");
        fuzz_run_spec(spec.bytes, spec.length, (RunOptions){0});
        text_free(&spec);
    }
    return 0;
}
