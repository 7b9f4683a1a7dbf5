// The differential suite: runs every form of forms.txt on the CPU device and on a GPU, or against
// what a GPU once answered.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/backends.h"
#include "ptx/isa/opcodes.h"
#include "tests/differential/answers.h"
#include "tests/differential/run.h"

static const char USAGE[] =
    "usage: differential COMMAND [TEXT]    in the repository's root; TEXT selects forms\n"
    "  check      the CPU device against the answers on standard input\n"
    "  compare    the CPU device against this machine's GPU, on many more cases\n"
    "  record     print the GPU's answers\n"
    "  ptx        print the kernels\n"
    "  uncovered  print the opcodes of the CPU device that no form has\n";

#define FORMS_PATH "runner/tests/differential/forms.txt"

enum { COMPARED_CASES = 65536, BATCH_SIZE = 64 };

typedef struct Column {
    const Kind *kind;
    unsigned position;
    unsigned count;
    uint64_t *values;
} Column;

typedef struct Suite {
    Arena arena;
    Forms forms;
    unsigned cases;
    LIST(Column) columns; // many forms have the same inputs
    uint64_t *inputs;
    Map answers;
    Runner cpu; // each without a device if the command does not use it
    Runner gpu;
    size_t failed;
} Suite;

static const uint64_t *input_column(Suite *suite, const Operands *inputs, unsigned position)
{
    const Kind *kind = inputs->kinds[position];
    for (size_t i = 0; i < suite->columns.count; i++) {
        const Column *known = &suite->columns.items[i];
        if (known->kind == kind && known->position == position && known->count == inputs->count)
            return known->values;
    }
    uint64_t *values = ARENA_ARRAY(&suite->arena, uint64_t, suite->cases);
    for (unsigned index = 0; index < suite->cases; index++)
        values[index] = operand_value(kind, position, inputs->count, index);
    *LIST_ADD(&suite->arena, &suite->columns) = (Column){kind, position, inputs->count, values};
    return values;
}

static bool run_form(Suite *suite, const Batch *batch, size_t index, Error *error)
{
    const Form *form = &batch->forms[index];
    for (unsigned i = 0; i < form->inputs.count; i++)
        memcpy(suite->inputs + i * suite->cases, input_column(suite, &form->inputs, i),
               suite->cases * sizeof(uint64_t));
    if (suite->gpu.device && !runner_run(&suite->gpu, batch, index, suite->inputs, error)) {
        error_prepend(error, "%s: ", form->text);
        return false;
    }
    if (!suite->cpu.device) {
        answers_print(&(Trial){form, suite->cases, suite->inputs, suite->gpu.results});
        return true;
    }

    Trial cpu = {form, suite->cases, suite->inputs, suite->cpu.results};
    bool agrees = runner_run(&suite->cpu, batch, index, suite->inputs, error);
    if (!agrees)
        printf("%s:%u: %s\n  %s\n", form->where.file, form->where.line, form->text, error->message);
    else if (suite->gpu.device)
        agrees = answers_compare(&cpu, suite->gpu.results);
    else
        agrees = answers_check(&cpu, &suite->answers);
    suite->failed += !agrees;
    return true;
}

static bool run_batch(Suite *suite, size_t first, Error *error)
{
    Batch batch;
    size_t count = MIN_OF(suite->forms.count - first, BATCH_SIZE);
    bool ok = batch_open(&batch, suite->forms.items + first, count, error) &&
              (!suite->cpu.device || runner_load(&suite->cpu, &batch, error)) &&
              (!suite->gpu.device || runner_load(&suite->gpu, &batch, error));
    for (size_t index = 0; ok && index < count; index++)
        ok = run_form(suite, &batch, index, error);
    runner_unload(&suite->cpu);
    runner_unload(&suite->gpu);
    batch_close(&batch);
    return ok;
}

static bool open_runner(Suite *suite, Backends *backends, DeviceNeed need, Error *error)
{
    Device *device = backends_get(backends, need, NULL, error);
    return device &&
           runner_open(need == DEVICE_GPU ? &suite->gpu : &suite->cpu, device, suite->cases, error);
}

static bool run_suite(Suite *suite, bool on_cpu, bool on_gpu, Error *error)
{
    suite->cases = on_cpu && on_gpu ? COMPARED_CASES : RECORDED_CASES;
    suite->inputs = ARENA_ARRAY(&suite->arena, uint64_t, FORM_MAX_OPERANDS * suite->cases);
    Backends *backends = backends_create((DeviceChoice){DEVICE_ANY, -1});
    bool ok = (!on_cpu || open_runner(suite, backends, DEVICE_CPU, error)) &&
              (on_gpu ? open_runner(suite, backends, DEVICE_GPU, error)
                      : answers_read(&suite->arena, &suite->answers, error));
    if (ok && on_gpu) {
        const DeviceInfo *info = &suite->gpu.device->info;
        printf("# %s, sm_%u, driver for CUDA %u.%u\n", info->name, info->arch,
               info->driver_version / 1000, info->driver_version % 1000 / 10);
    }
    for (size_t first = 0; ok && first < suite->forms.count; first += BATCH_SIZE)
        ok = run_batch(suite, first, error);
    if (ok && on_cpu)
        printf("%zu forms agree, %zu differ\n", suite->forms.count - suite->failed, suite->failed);
    runner_close(&suite->cpu);
    runner_close(&suite->gpu);
    backends_free(backends);
    return ok;
}

static void print_uncovered(const Forms *forms)
{
#define X(opcode, decode) PTX_OP_##opcode,
    static const PtxOpcode COMPUTING[] = {
#include "cpu/ops/arithmetic/opcodes.def"
#include "cpu/ops/matrix/opcodes.def"
#include "cpu/ops/texture/opcodes.def"
    };
    static const PtxOpcode ALL[] = {
#include "cpu/ops/opcodes.def"
    };
#undef X
    bool is_covered[PTX_OP_COUNT] = {0};
    for (size_t i = 0; i < forms->count; i++) {
        for (const char *word = forms->items[i].text; *word; word += strspn(word, " ;")) {
            size_t length = strcspn(word, " ;");
            is_covered[ptx_opcode_find(word, length)] = true;
            word += length;
        }
    }
    for (size_t i = 0; i < COUNT_OF(ALL); i++) {
        bool computes = false;
        for (size_t j = 0; j < COUNT_OF(COMPUTING); j++)
            computes |= COMPUTING[j] == ALL[i];
        if (!is_covered[ALL[i]])
            printf("%s %s\n", computes ? "math" : "machine", ptx_opcode_info(ALL[i])->name);
    }
}

static void print_ptx(const Forms *forms)
{
    Text ptx = {0};
    forms_write_module(forms->items, forms->count, &ptx);
    fputs(text_string(&ptx), stdout);
    text_free(&ptx);
}

static bool select_forms(Forms *forms, const char *text, Error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < forms->count; i++) {
        if (strstr(forms->items[i].text, text))
            forms->items[kept++] = forms->items[i];
    }
    forms->count = kept;
    return kept || INVALID(error, NOWHERE, "no form has the text %s", text);
}

static bool run_command(Suite *suite, const char *command, Error *error)
{
    bool compares = string_equals(command, "compare");
    bool on_cpu = compares || string_equals(command, "check");
    bool on_gpu = compares || string_equals(command, "record");
    if (on_cpu || on_gpu)
        return run_suite(suite, on_cpu, on_gpu, error);
    if (string_equals(command, "ptx"))
        print_ptx(&suite->forms);
    else if (string_equals(command, "uncovered"))
        print_uncovered(&suite->forms);
    else
        return INVALID(error, NOWHERE, "%s", USAGE);
    return true;
}

int main(int argc, char **argv)
{
    static Error error;
    Suite suite = {0};
    bool ok = forms_read(&suite.arena, FORMS_PATH, &suite.forms, &error) &&
              select_forms(&suite.forms, argc > 2 ? argv[2] : "", &error) &&
              run_command(&suite, argc > 1 ? argv[1] : "", &error);
    if (!ok && error.line)
        fprintf(stderr, "%s:%u: ", error.file, error.line);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    arena_free(&suite.arena);
    if (!ok)
        return (int)error.status;
    return suite.failed ? STATUS_FAIL : STATUS_PASS;
}
