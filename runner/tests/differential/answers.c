#include "tests/differential/answers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

enum { KEPT_RESULTS = 256, KEPT_WITHOUT_EDGES = 32, SHOWN_CASES = 4 };

static uint64_t digest(const Trial *trial)
{
    return hash_bytes(trial->results,
                      (size_t)trial->form->outputs.count * trial->cases * sizeof(uint64_t));
}

void answers_print(const Trial *gpu)
{
    unsigned outputs = gpu->form->outputs.count;
    printf("%s\n%" PRIx64, gpu->form->text, digest(gpu));
    bool has_edges = gpu->form->inputs.count <= MOST_INPUTS_WITH_EDGES && !gpu->form->object;
    unsigned kept = has_edges ? KEPT_RESULTS : MAX_OF(KEPT_WITHOUT_EDGES, outputs);
    for (unsigned i = 0; i < kept / outputs * outputs; i++)
        printf(" %" PRIx64, gpu->results[i % outputs * gpu->cases + i / outputs]);
    putchar('\n');
}

bool answers_read(Arena *arena, Map *answers, Error *error)
{
    Text contents = {0};
    bool ok = file_read("-", "list of answers", 1 << 28, &contents, error);
    char *rest = text_finish(&contents, arena);
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (line[0] != '#' && rest)
            map_put(answers, arena, line, strsep(&rest, "\n"));
    }
    return ok;
}

static bool case_agrees(const Trial *cpu, const uint64_t *gpu_results, unsigned index)
{
    for (unsigned i = 0; i < cpu->form->outputs.count; i++) {
        if (cpu->results[i * cpu->cases + index] != gpu_results[i * cpu->cases + index])
            return false;
    }
    return true;
}

static void print_operands(const char *label, const Operands *operands, const uint64_t *values,
                           unsigned cases)
{
    printf("  %s", label);
    for (unsigned i = 0; i < operands->count; i++)
        printf(" %0*" PRIx64, (int)(operands->kinds[i]->bits / 4), values[i * cases]);
}

static void print_heading(const Form *form)
{
    printf("%s:%u: %s\n", form->where.file, form->where.line, form->text);
}

static bool compare_cases(const Trial *cpu, const uint64_t *gpu_results, unsigned count)
{
    const Form *form = cpu->form;
    unsigned wrong = 0;
    for (unsigned index = 0; index < count; index++) {
        if (case_agrees(cpu, gpu_results, index) || ++wrong > SHOWN_CASES)
            continue;
        if (wrong == 1)
            print_heading(form);
        printf("  case %u:", index);
        print_operands("in", &form->inputs, cpu->inputs + index, cpu->cases);
        print_operands("cpu", &form->outputs, cpu->results + index, cpu->cases);
        print_operands("gpu", &form->outputs, gpu_results + index, cpu->cases);
        putchar('\n');
    }
    if (wrong)
        printf("  %u of %u cases differ\n", wrong, count);
    return wrong == 0;
}

bool answers_compare(const Trial *cpu, const uint64_t *gpu_results)
{
    return compare_cases(cpu, gpu_results, cpu->cases);
}

static bool refuse(const Form *form, const char *why)
{
    print_heading(form);
    printf("  %s\n", why);
    return false;
}

bool answers_check(const Trial *cpu, const Map *answers)
{
    const Form *form = cpu->form;
    char *cursor = map_get(answers, form->text);
    if (!cursor)
        return refuse(form, "no answers are recorded; run `make record-differential` on a GPU");

    uint64_t recorded_digest = strtoull(cursor, &cursor, 16);
    unsigned outputs = form->outputs.count;
    uint64_t *kept = memory_alloc((size_t)outputs * cpu->cases, sizeof *kept);
    unsigned count = 0;
    for (; *cursor == ' ' && count < outputs * cpu->cases; count++)
        kept[count % outputs * cpu->cases + count / outputs] = strtoull(cursor + 1, &cursor, 16);
    bool agrees = compare_cases(cpu, kept, count / outputs);
    free(kept);
    if (agrees && digest(cpu) != recorded_digest)
        return refuse(form, "a later case differs; `differential compare` on a GPU shows which");
    return agrees;
}
