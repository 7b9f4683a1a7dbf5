#include "gpu/check/margins.h"

#include <stdlib.h>

enum { MARGIN_BYTES = 4096, THREADS = 256 };

// The table on the GPU is an entry whose `first_changed` is 0 if any margin has changed, and then
// two for each buffer.
typedef struct Margin {
    uint64_t start;
    uint32_t size;
    uint32_t even_byte; // of the pattern; the odd one is 0xFF
    uint32_t first_changed;
    uint32_t last_changed;
    uint64_t unused;
} Margin;

// A block for each margin restores the pattern, and notes where it had to.
static const char KERNEL[] = ".version 6.0\n"
                             ".target sm_50\n"
                             ".address_size 64\n"
                             ".visible .entry ptxrun_margins(.param .u64 table)\n"
                             "{\n"
                             "    .reg .pred %p;\n"
                             "    .reg .b32 %i, %size, %even, %wanted, %found, %step;\n"
                             "    .reg .b64 %table, %margin, %start, %at;\n"
                             "    ld.param.u64 %table, [table];\n"
                             "    mov.u32 %i, %ctaid.x;\n"
                             "    mad.wide.u32 %margin, %i, 32, %table;\n"
                             "    ld.global.u64 %start, [%margin+32];\n"
                             "    ld.global.v2.u32 {%size, %even}, [%margin+40];\n"
                             "    mov.u32 %i, %tid.x;\n"
                             "    mov.u32 %step, %ntid.x;\n"
                             "BYTE:\n"
                             "    setp.ge.u32 %p, %i, %size;\n"
                             "    @%p ret;\n"
                             "    mad.wide.u32 %at, %i, 1, %start;\n"
                             "    ld.global.u8 %found, [%at];\n"
                             "    cvt.u32.u64 %wanted, %at;\n"
                             "    and.b32 %wanted, %wanted, 1;\n"
                             "    setp.eq.u32 %p, %wanted, 0;\n"
                             "    selp.b32 %wanted, %even, 0xFF, %p;\n"
                             "    setp.eq.u32 %p, %found, %wanted;\n"
                             "    @%p bra NEXT;\n"
                             "    st.global.u8 [%at], %wanted;\n"
                             "    red.global.min.u32 [%margin+48], %i;\n"
                             "    red.global.max.u32 [%margin+52], %i;\n"
                             "    st.global.u32 [%table+16], 0;\n"
                             "NEXT:\n"
                             "    add.u32 %i, %i, %step;\n"
                             "    bra BYTE;\n"
                             "}\n";

_Static_assert(sizeof(Margin) == 32 && offsetof(Margin, first_changed) == 16, "as in the kernel");

static size_t table_size(size_t buffer_count)
{
    return (1 + 2 * buffer_count) * sizeof(Margin);
}

static Margin *make_table(const GuardedBuffer *buffers, size_t count)
{
    enum { LOWEST_BYTE = 0xF0, PATTERNS = 15 };
    Margin *table = memory_alloc(1, table_size(count));
    table[0].first_changed = UINT32_MAX;
    for (size_t i = 0; i < count; i++) {
        CheckExtent backed = buffers[i].backed;
        CheckExtent extent = buffers[i].known.place.extent;
        uint64_t end = extent.start + extent.size;
        uint32_t before = (uint32_t)MIN_OF(extent.start - backed.start, MARGIN_BYTES);
        uint32_t after = (uint32_t)MIN_OF(backed.start + backed.size - end, MARGIN_BYTES);
        // Patterns differ, so that a copy from one margin to another shows.
        uint32_t even_byte = LOWEST_BYTE + (uint32_t)(i % PATTERNS);
        table[1 + 2 * i] = (Margin){extent.start - before, before, even_byte, UINT32_MAX, 0, 0};
        table[2 + 2 * i] = (Margin){end, after, even_byte, UINT32_MAX, 0, 0};
    }
    return table;
}

static bool restore_pattern(Margins *margins, size_t count, Error *error)
{
    CUmodule module = NULL;
    void *params[] = {&margins->table.address};
    return (margins->kernel ||
            (DRIVER_CALL(error, cuModuleLoadDataEx, &module, KERNEL, 0, NULL, NULL) &&
             DRIVER_CALL(error, cuModuleGetFunction, &margins->kernel, module,
                         "ptxrun_margins"))) &&
           DRIVER_CALL(error, cuLaunchKernel, margins->kernel, (unsigned)(2 * count), 1, 1, THREADS,
                       1, 1, 0, STREAM, params, NULL);
}

bool margins_paint(Gpu *gpu, Margins *margins, const GuardedBuffer *buffers, size_t count,
                   Error *error)
{
    if (margins->is_painted || count == 0)
        return true;
    Margin *table = make_table(buffers, count);
    size_t size = table_size(count);
    // The first pass finds every margin changed, so the table is written afresh after it.
    margins->is_painted = gpu_grow_block(gpu, &margins->table, size, "checking", error) &&
                          gpu_write(&gpu->device, margins->table.address, table, size, error) &&
                          restore_pattern(margins, count, error) &&
                          gpu_write(&gpu->device, margins->table.address, table, size, error);
    free(table);
    return margins->is_painted;
}

static void report_write(const Region *region, uint64_t address, const Launch *launch,
                         Faults *faults)
{
    Arena arena = {0};
    // A write may have left the first bytes of its element as they were.
    uint64_t element = region->type.element->size;
    address -= (address - (region->address - align_up(MARGIN_BYTES, element))) % element;
    faults_add(faults, &(Fault){.kind = FAULT_OUT_OF_BOUNDS,
                                .summary = "out-of-bounds write",
                                .kernel = launch->kernel->source_name,
                                .target = fault_target(&arena, "global", address, 0, region),
                                .detail = "the launch has changed memory beside the buffer"});
    arena_free(&arena);
}

bool margins_inspect(Gpu *gpu, Margins *margins, const GuardedBuffer *buffers, size_t count,
                     const Launch *launch, Faults *faults, Error *error)
{
    if (count == 0)
        return true;
    Margin any;
    if (!restore_pattern(margins, count, error) ||
        !gpu_read(&gpu->device, &any, margins->table.address, sizeof any, error))
        return false;
    if (any.first_changed != 0)
        return true;

    margins->is_painted = false;
    Margin *table = memory_alloc(1, table_size(count));
    bool is_read = gpu_read(&gpu->device, table, margins->table.address, table_size(count), error);
    for (size_t i = 0; is_read && i < 2 * count; i++) {
        const Margin *margin = &table[1 + i];
        uint32_t nearest = i % 2 ? margin->first_changed : margin->last_changed;
        if (margin->first_changed != UINT32_MAX)
            report_write(buffers[i / 2].known.buffer, margin->start + nearest, launch, faults);
    }
    free(table);
    return is_read;
}
