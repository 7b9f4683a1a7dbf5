#include "cpu/tools/naming.h"

#include "cpu/machine/findings.h"
#include "cpu/machine/warp.h"

Location origin_line(const Origin *origin)
{
    Location line = call_path_line(&(CallPath){origin, NULL});
    if (!line.line && origin->statement)
        line = ptx_instruction_location(origin->module, origin->statement);
    return (Location){line.file, line.line, 0};
}

Footprint footprint_of(Warp *warp, const Origin *origin, unsigned lane)
{
    Footprint footprint = {
        .path = {origin},
        .block = warp->block->position,
        .thread = position_in(warp->block->grid->launch->block, warp->index * WARP_SIZE + lane)};
    for (size_t i = 1; i < COUNT_OF(footprint.path) && footprint.path[i - 1]; i++)
        footprint.path[i] = warp_caller(warp, footprint.path[i - 1], lane);
    return footprint;
}

FaultSite footprint_site(Arena *arena, const Footprint *footprint)
{
    const Origin *const *path = footprint->path;
    FaultSite site = {0};
    if (path[0]->statement)
        site = fault_site(arena, path[0]->module, path[0]->statement);
    for (size_t i = 1; i < COUNT_OF(footprint->path) && path[i]; i++)
        fault_site_add_call(&site, path[i]->module, path[i]->statement);
    site.has_thread = true;
    site.block = footprint->block;
    site.thread = footprint->thread;
    return site;
}

bool warp_has_thread(const Warp *warp, Dim3 block, Dim3 thread, unsigned *lane)
{
    Dim3 size = warp->block->grid->launch->block;
    uint32_t index = (thread.z * size.y + thread.y) * size.x + thread.x;
    *lane = index % WARP_SIZE;
    return block_is_at(warp->block, block) && thread.x < size.x && thread.y < size.y &&
           thread.z < size.z && index / WARP_SIZE == warp->index;
}

PtxType origin_data_type(const Origin *origin)
{
    return origin && origin->statement ? ptx_instruction_type(origin->statement, 0) : PTX_NO_TYPE;
}

Region region_of_window(Arena *arena, const Window *window, const Origin *origin)
{
    if (!window->variable && window->region && !window->heap) {
        Region region = *window->region;
        region.address = window->base;
        return region;
    }
    PtxVariable unnamed = {.name = window->heap ? "heap" : "stack", .type = PTX_B8};
    Region region = fault_variable_region(arena, window->variable ? window->variable : &unnamed,
                                          window->size, origin_data_type(origin));
    region.address = window->base;
    return region;
}
