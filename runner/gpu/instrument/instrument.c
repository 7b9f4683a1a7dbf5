#include "gpu/instrument/instrument.h"

#include <assert.h>

#include "gpu/instrument/rewrite.h"

enum {
    STATIC_SHARED_LIMIT = 48 << 10,
    // The checks use nothing newer than these.
    LOWEST_VERSION = 41,
    LOWEST_ARCH = 50,
};

const ProgramFile *instrument_obstacle(const Program *program)
{
    for (size_t i = 0; i < program->files.count; i++) {
        const ProgramFile *file = &program->files.items[i];
        if (!file->ptx || file->ptx_is_other_code || file->ptx->address_size != 64)
            return file;
    }
    return NULL;
}

// What holds for all files.
typedef struct RewritePlan {
    Survey survey;
    bool pads_all;                     // so also the variables that several kernels reach
    const KernelTreatment *treatments; // by Kernel.index
    const Kernel ***kernels;           // by file and function; NULL for other functions
} RewritePlan;

static bool is_left_out(const RewritePlan *plan, const Kernel *kernel)
{
    return kernel && plan->treatments[kernel->index].is_left_out;
}

static bool survey_file(const Program *program, const ProgramFile *file, RewritePlan *plan,
                        Error *error)
{
    const PtxModule *ptx = file->ptx;
    for (size_t i = 0; i < ptx->variables.count; i++)
        plan->survey.other_shared += ptx->variables.items[i]->space == PTX_SHARED;
    bool parsed = true;
    for (size_t i = 0; parsed && i < ptx->functions.count; i++) {
        PtxBody body = {0};
        if (ptx->functions.items[i]->has_body &&
            !is_left_out(plan, plan->kernels[file->index][i]) &&
            (parsed = ptx_body_parse(ptx, ptx->functions.items[i], &body, error)))
            survey_body(program, file, &body, &plan->survey);
        ptx_body_free(&body);
    }
    return parsed;
}

// Padding must never make a launch too large, and dynamic shared memory may take all that there is.
static bool has_room_for_padding(const Program *program, const Kernel *kernel, const Survey *survey)
{
    enum { MOST_LOST_TO_ALIGNMENT = 1024 };
    const KernelReach *reach = kernel_reach(program, kernel);
    uint64_t padding = (uint64_t)(survey->kernel_shared + survey->other_shared) * 2 * SHARED_GAP;
    return reach->static_shared == 0 ||
           (!reach->uses_dynamic_shared &&
            reach->static_shared + padding + MOST_LOST_TO_ALIGNMENT <= STATIC_SHARED_LIMIT);
}

static void raise_header(Rewrite *rewrite)
{
    const PtxModule *ptx = rewrite->file->ptx;
    Edits *edits = &rewrite->edits;
    if (ptx->version < LOWEST_VERSION)
        text_printf(&edits->pending, "%d.%d", LOWEST_VERSION / 10, LOWEST_VERSION % 10);
    edits_replace(edits, ptx->version_span);
    if (ptx->arch < LOWEST_ARCH)
        text_printf(&edits->pending, "sm_%d", LOWEST_ARCH);
    edits_replace(edits, ptx->target_span);
}

static void add_address_table(Rewrite *rewrite)
{
    const PtxModule *ptx = rewrite->file->ptx;
    Instrumented *out = rewrite->out;
    AddressTable table = {arena_printf(&out->arena, "__ptxrun_globals_%u", rewrite->needs.file),
                          {0}};
    for (size_t i = 0; i < ptx->variables.count; i++) {
        const PtxVariable *variable = ptx->variables.items[i];
        if (variable->space != PTX_GLOBAL || variable->linkage == PTX_EXTERN)
            continue;
        SizedVariable sized = sized_variable(rewrite->program, rewrite->file, variable);
        if (sized.size > 0)
            *LIST_ADD(&out->arena, &table.variables) = sized;
    }
    if (table.variables.count == 0)
        return;
    Text *text = &rewrite->edits.pending;
    text_printf(text, "\n.visible .global .align 8 .u64 %s[%zu] = {", table.name,
                table.variables.count);
    for (size_t i = 0; i < table.variables.count; i++)
        text_printf(text, "%s\ngeneric(%s)", i ? "," : "", table.variables.items[i].declared->name);
    text_add(text, "};\n");
    *LIST_ADD(&out->arena, &out->tables) = table;
}

static bool is_understood_call(const PtxUse *use)
{
    Wrapped wrapped = runtime_find_wrapped(use->function->name);
    if (wrapped == WRAPPED_MALLOC || wrapped == WRAPPED_FREE)
        return !(use->how & PTX_USE_ADDRESS);
    return wrapped != WRAPPED_COUNT;
}

static void find_opaque_calls(const Rewrite *rewrite, const PtxFunction *function)
{
    for (size_t i = 0; i < function->uses.count; i++) {
        const PtxUse *use = &function->uses.items[i];
        const ProgramFile *file = rewrite->file;
        if (use->function && !is_understood_call(use) &&
            !program_link_function(rewrite->program, &file, use->function))
            rewrite->out->opaque_call = use->function->name;
    }
}

static bool rewrite_function(Rewrite *rewrite, const RewritePlan *plan, const PtxFunction *function,
                             const Kernel *kernel, Error *error)
{
    if (is_left_out(plan, kernel)) {
        // The assembler drops dead code at once. A linker would also drop the variables that it
        // uses.
        if (rewrite->program->files.count == 1)
            text_add(&rewrite->edits.pending, " ret; ");
        edits_insert(&rewrite->edits, function->body.start + 1);
        return true;
    }
    find_opaque_calls(rewrite, function);
    if (kernel && plan->treatments[kernel->index].register_limit)
        text_printf(&rewrite->edits.pending, " .maxnreg %u ",
                    plan->treatments[kernel->index].register_limit);
    edits_insert(&rewrite->edits, function->body.start);

    bool pads = plan->pads_all || (kernel && plan->survey.searches_shared &&
                                   has_room_for_padding(rewrite->program, kernel, &plan->survey));
    PtxBody body = {0};
    bool parsed = ptx_body_parse(rewrite->file->ptx, function, &body, error);
    if (parsed)
        rewrite_body(rewrite, &body, pads);
    ptx_body_free(&body);
    return parsed;
}

static bool rewrite_file(Rewrite *rewrite, const RewritePlan *plan, Arena *scratch, Error *error)
{
    const PtxModule *ptx = rewrite->file->ptx;
    rewrite->slots = ARENA_ARRAY(scratch, VariableSlot, ptx->variables.count);
    const Kernel **kernels = plan->kernels[rewrite->file->index];
    raise_header(rewrite);
    for (size_t i = 0; plan->pads_all && i < ptx->variables.count; i++)
        pad_shared_variable(rewrite, ptx->variables.items[i]);
    for (size_t i = 0; i < ptx->functions.count; i++)
        if (ptx->functions.items[i]->has_body &&
            !rewrite_function(rewrite, plan, ptx->functions.items[i], kernels[i], error))
            return false;
    add_address_table(rewrite);
    runtime_define(&rewrite->needs, &rewrite->edits.pending);
    edits_insert(&rewrite->edits, (uint32_t)ptx->size);
    rewrite->out->uses_heap |=
        rewrite->needs.wraps[WRAPPED_MALLOC] || rewrite->needs.wraps[WRAPPED_FREE];
    rewrite->out->uses_printf |= rewrite->needs.wraps[WRAPPED_PRINTF];
    return true;
}

// Only now is the size of the state known.
static void finish_file(Rewrite *rewrite)
{
    Instrumented *out = rewrite->out;
    const PtxModule *ptx = rewrite->file->ptx;
    runtime_declare(&rewrite->needs, out->slot_count, &rewrite->edits.pending);
    edits_insert(&rewrite->edits, ptx->header_end);
    ProgramFile *file = LIST_ADD(&out->arena, &out->files);
    *file = *rewrite->file;
    file->kind = FILE_PTX;
    file->differs_from_disk = true;
    file->size = ptx->size;
    file->bytes = edits_apply(&rewrite->edits, ptx->text, &file->size, &out->arena);
}

static const Kernel ***kernels_by_function(Arena *arena, const Program *program)
{
    const Kernel ***kernels = ARENA_ARRAY(arena, const Kernel **, program->files.count);
    for (size_t i = 0; i < program->files.count; i++)
        kernels[i] =
            ARENA_ARRAY(arena, const Kernel *, program->files.items[i].ptx->functions.count);
    for (size_t i = 0; i < program->kernels.count; i++) {
        const Kernel *kernel = &program->kernels.items[i];
        kernels[kernel->file->index][kernel->function->index] = kernel;
    }
    return kernels;
}

bool instrument_program(const Program *program, const KernelTreatment *kernels, Instrumented *out,
                        Error *error)
{
    assert(!instrument_obstacle(program));
    Arena scratch = {0};
    RewritePlan plan = {
        .treatments =
            kernels ? kernels : ARENA_ARRAY(&scratch, KernelTreatment, program->kernels.count),
        .kernels = kernels_by_function(&scratch, program)};
    bool done = true;
    for (size_t i = 0; done && i < program->files.count; i++)
        done = survey_file(program, &program->files.items[i], &plan, error);
    plan.pads_all = plan.survey.searches_shared;
    for (size_t i = 0; plan.pads_all && i < program->kernels.count; i++)
        plan.pads_all = has_room_for_padding(program, &program->kernels.items[i], &plan.survey);
    out->slot_count = first_common_slot(&plan.survey);

    Rewrite *rewrites = ARENA_ARRAY(&scratch, Rewrite, program->files.count);
    for (unsigned i = 0; i < program->files.count; i++) {
        const ProgramFile *file = &program->files.items[i];
        rewrites[i] =
            (Rewrite){.program = program,
                      .file = file,
                      .survey = &plan.survey,
                      .out = out,
                      .needs = {.file = i, .version = file->ptx->version, .arch = file->ptx->arch}};
        done = done && rewrite_file(&rewrites[i], &plan, &scratch, error);
    }
    for (size_t i = 0; i < program->files.count; i++)
        finish_file(&rewrites[i]);
    arena_free(&scratch);
    return done;
}

void instrumented_free(Instrumented *instrumented)
{
    arena_free(&instrumented->arena);
    *instrumented = (Instrumented){0};
}

bool instrumented_has_gaps(const Instrumented *instrumented, const Kernel *kernel, Notes *notes)
{
    enum { MOST_TOLD = 32 };
    if (instrumented->opaque_call)
        notes_add(notes, NOTE_DETAIL, (Location){.file = kernel->file->path},
                  "%s may give the kernel memory that the checks do not know, so an address far "
                  "from every buffer is let through",
                  instrumented->opaque_call);
    size_t count = 0;
    for (size_t i = 0; count < MOST_TOLD && i < instrumented->gaps.count; i++) {
        const CheckGap *gap = &instrumented->gaps.items[i];
        if (gap->function->is_entry && gap->function != kernel->function)
            continue;
        notes_add(notes, NOTE_DETAIL, gap->where.ptx, "not checked on the GPU: %.200s",
                  gap->where.instruction);
        count++;
    }
    return count > 0 || instrumented->opaque_call;
}
