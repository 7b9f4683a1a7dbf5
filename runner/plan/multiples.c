// Triton compiles a kernel anew for integers that are multiples of 16, and then tests only the
// first of several neighbouring elements against such a size. With any other size, the kernel reads
// and writes past its mask.
#include "base/file.h"
#include "plan/planner.h"

// Without the .ttir file: a vector access that is masked as a whole shows the promise.
static void find_in_code(Plan *plan, LaunchStep *launch)
{
    const Kernel *kernel = launch->kernel;
    const PtxUsage *usage =
        kernel_memory_usage(plan->modules.items[launch->module].program, kernel);
    for (size_t i = 0; usage && i < kernel->param_count; i++) {
        const Contents *contents = launch->params[i];
        const Expr *address = contents->leaves ? contents->leaves[0] : NULL;
        if (!address || address->kind != EXPR_ADDRESS || !address->access.array->type.element)
            continue;
        size_t size = scalar_info(address->access.array->type.element->leaves[0].scalar)->size;
        PtxMemoryUse use = ptx_pointee_use(usage->params[i], 0, &plan->arena);
        for (size_t k = 0; k < use.elements.count; k++) {
            const PtxElementUse *access = use.elements.items[k];
            // A buffer of bytes may hold anything, so the code's type counts too.
            size_t element = size > 1 ? size : MAX_OF(ptx_element_type(access)->size, 1);
            uint32_t step =
                MIN_OF(access->limit_step, access->size * access->lanes / (uint32_t)element);
            if (access->limit)
                launch->multiples[access->limit->index] =
                    MAX_OF(launch->multiples[access->limit->index], step);
        }
    }
}

static bool check_multiple(const LaunchStep *launch, size_t index, const void *bytes, Error *error)
{
    const Kernel *kernel = launch->kernel;
    const Param *param = &kernel->params[index];
    const Contents *contents = launch->params[index];
    Integer value = scalar_integer(integer_of_size(param->size, true)->leaves[0].scalar, bytes);
    uint32_t multiple = launch->multiples[index];
    if (multiple < 2 || value % multiple == 0)
        return true;
    error_set(error, STATUS_INVALID, contents_location(contents),
              "parameter %zu of %s%s%s%s is %s, but Triton compiled it for multiples of %u",
              index + 1, kernel->source_name, param->source_name ? ", '" : "",
              param->source_name ? param->source_name : "", param->source_name ? "'," : "",
              integer_format(value).text, multiple);
    if (param->multiple_of)
        error_append(error, " (tt.divisibility in %s)", path_name(kernel->triton_ir));
    else
        error_append(error, " (its mask tests one in %u elements)", multiple);
    error_append(
        error,
        "; pass a multiple such as %s\nor compile it again: call it with a value that is no "
        "multiple of 16, or use @triton.jit(do_not_specialize=[\"%s\"])",
        integer_format(value - value % multiple + multiple).text,
        param->source_name ? param->source_name : "NAME");
    return false;
}

bool plan_multiples(Plan *plan, LaunchStep *launch, Error *error)
{
    const Kernel *kernel = launch->kernel;
    if (kernel->producer != PRODUCER_TRITON)
        return true;
    launch->multiples = ARENA_ARRAY(&plan->arena, uint32_t, kernel->param_count);
    find_in_code(plan, launch);
    for (size_t i = 0; i < kernel->param_count; i++) {
        const Param *param = &kernel->params[i];
        const Contents *contents = launch->params[i];
        // A pointer that breaks its promise faults as misaligned.
        bool is_integer = !param->is_pointer && param->size <= sizeof(uint64_t);
        launch->multiples[i] = !is_integer          ? 0
                               : param->source_type ? param->multiple_of
                                                    : launch->multiples[i];
        uint64_t bytes = 0;
        Span all = {.count = shape_count(&contents->type.shape)};
        if (launch->multiples[i] && !launch->when && contents->kind == CONTENTS_FORMULA &&
            needs_only_index(contents->needs) &&
            !(contents_produce(contents, NULL, &plan->names.scope.evaluator, all, &bytes, error) &&
              check_multiple(launch, i, &bytes, error)))
            return false;
    }
    return true;
}

bool launch_check_multiples(const LaunchStep *step, const unsigned char *params, Error *error)
{
    for (size_t i = 0; step->multiples && i < step->kernel->param_count; i++) {
        if (step->multiples[i] &&
            !check_multiple(step, i, params + step->kernel->params[i].offset, error))
            return false;
    }
    return true;
}
