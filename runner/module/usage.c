// Runs the analysis of PTX on a kernel, across the files of its program.
#include "module/memo.h"

static const ProgramFile *file_of(const Program *program, const PtxModule *module)
{
    const ProgramFile *file = program->files.items;
    while (file->ptx != module)
        file++;
    return file;
}

static const PtxFunction *link_function(const void *program, const PtxModule **module,
                                        const PtxFunction *declared)
{
    const ProgramFile *file = file_of(program, *module);
    const PtxFunction *function = program_link_function(program, &file, declared);
    *module = file->ptx;
    return function;
}

static const PtxVariable *link_variable(const void *program, const PtxModule *module,
                                        const PtxVariable *declared)
{
    const ProgramFile *file = file_of(program, module);
    return program_link_variable(program, &file, declared);
}

bool kernel_graph(const Program *program, const Kernel *kernel, PtxGraph *graph)
{
    PtxLinker linker = {link_function, link_variable, program};
    return kernel->function &&
           ptx_graph_of_kernel(graph, kernel->file->ptx, kernel->function, &linker);
}

const PtxUsage *kernel_memory_usage(const Program *program, const Kernel *kernel)
{
    ProgramStore *store = program->store;
    KernelMemo *known = &program->memo->kernels[kernel->index];
    if (known->is_analysed)
        return known->usage;
    PtxGraph graph = {0};
    if (kernel_graph(program, kernel, &graph))
        known->usage = ptx_graph_usage(&graph, kernel->function, &store->arena);
    known->is_analysed = true;
    ptx_graph_free(&graph);
    return known->usage;
}

unsigned kernel_symbol_use(const Program *program, const Kernel *kernel, const SymbolUse *use)
{
    if (!(use->how & PTX_USE_ADDRESS))
        return use->how;
    const PtxUsage *usage = kernel_memory_usage(program, kernel);
    const PtxMemoryUse *memory = usage ? ptx_variable_use(usage, use->symbol->variable) : NULL;
    if (!memory)
        return use->how;
    unsigned how =
        use->how | (memory->is_read ? PTX_USE_READ : 0) | (memory->is_written ? PTX_USE_WRITE : 0);
    return usage->is_complete && !memory->escapes ? how & ~(unsigned)PTX_USE_ADDRESS : how;
}
