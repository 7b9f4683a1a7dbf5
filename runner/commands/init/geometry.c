#include "commands/init/geometry.h"

#include <inttypes.h>

enum { MOST_THREADS = 1024, LONGEST_STEP = 1 << 20, MOST_PER_ELEMENT = 1024 };

static uint32_t power_of_two_below(uint64_t count)
{
    return 1U << (63 - __builtin_clzll(count));
}

// Rounding down leaves out the halo or padding that a tile may have.
static void fit_tile(const Guess *guess, GuessedGeometry *geometry)
{
    const uint64_t *tile = guess->tile;
    bool is_flat =
        geometry->axes == 1 && tile[0] >= WARP_SIZE && tile[0] <= MOST_THREADS + WARP_SIZE;
    bool is_square = geometry->axes == 2 && tile[0] && tile[1] > 1 && tile[0] <= MOST_THREADS &&
                     tile[1] <= MOST_THREADS;
    if (!is_flat && !is_square)
        return;
    uint32_t x = power_of_two_below(tile[0]);
    geometry->block[0] = x;
    geometry->block[1] = is_flat ? 1 : MIN_OF(power_of_two_below(tile[1]), MOST_THREADS / x);
}

static void choose_block(const Kernel *kernel, const Guess *guess, GuessedGeometry *geometry)
{
    static const uint32_t USUAL[3][3] = {{256, 1, 1}, {16, 16, 1}, {8, 8, 4}};
    const PtxBounds *bounds = &kernel->bounds;
    uint32_t *block = geometry->block;
    geometry->is_block_fixed = bounds->reqntid[0] || kernel->triton;
    for (size_t axis = 0; axis < 3; axis++) {
        block[axis] = bounds->reqntid[0] ? MAX_OF(bounds->reqntid[axis], 1)
                      : kernel->triton   ? (axis ? 1 : MAX_OF(kernel->triton->block, 1))
                                         : USUAL[geometry->axes - 1][axis];
    }
    if (!geometry->is_block_fixed)
        fit_tile(guess, geometry);
    uint64_t most = (uint64_t)bounds->maxntid[0] * bounds->maxntid[1] * bounds->maxntid[2];
    if (geometry->is_block_fixed || !most)
        return;
    // Code with launch bounds often counts on getting just that many.
    if (geometry->axes == 1)
        block[0] = (uint32_t)MIN_OF(most, MOST_THREADS);
    for (size_t axis = geometry->axes - 1; (uint64_t)block[0] * block[1] * block[2] > most;
         axis = (axis + 2) % 3)
        block[axis] = MAX_OF(block[axis] / 2, 1);
}

// By the index that is compared with a size; failing that, by the shortest step of an address.
static void study_params(const Kernel *kernel, const Guess *guess, GuessedGeometry *geometry)
{
    uint64_t compared = 0;
    uint64_t addressed = UINT64_MAX;
    bool has_stride = false;
    bool has_row_length = false; // a size that bounds a thread's place in its block
    for (size_t i = 0; i < kernel->param_count; i++) {
        for (size_t j = 0; j < guess->params[i].count; j++) {
            const KernelInput *input = guess->params[i].items[j];
            uint64_t bytes = step_length(input->byte_step, geometry->block[0]);
            if (input->element && input->element->size && bytes >= input->element->size)
                addressed = MIN_OF(addressed, bytes / input->element->size);
            if (input->is_bound && !compared)
                compared = step_length(input->step, geometry->block[0]);
            has_stride |= input->is_stride;
            has_row_length |= (input->is_stride && input->is_compared) ||
                              (input->is_bound && !step_length(input->step, geometry->block[0]));
        }
    }
    geometry->has_rows =
        geometry->axes == 1 && has_stride && has_row_length && kernel->producer != PRODUCER_NUMBA;
    // Where only a thread's place in its block is checked, each block takes one row.
    uint64_t step = compared ? compared : geometry->has_rows ? 1 : addressed;
    geometry->per_block = step <= LONGEST_STEP ? step : geometry->block[0];
}

GuessedGeometry geometry_guess(const Kernel *kernel, const Guess *guess)
{
    static const uint64_t SIZES[] = {4096, 64, 16};
    GuessedGeometry geometry = {.axes = guess->axes & AXIS_Z ? 3 : guess->axes & AXIS_Y ? 2 : 1};
    choose_block(kernel, guess, &geometry);
    study_params(kernel, guess, &geometry);
    uint64_t least = geometry.has_rows ? 256 : SIZES[geometry.axes - 1];
    geometry.n = align_up(least, geometry.per_block);
    return geometry;
}

bool geometry_is_size(const GuessedGeometry *geometry, const KernelInput *input)
{
    if (geometry->axes == 1 && !geometry->has_rows)
        return input->is_bound;
    return input->is_compared || input->is_stride;
}

const char *geometry_length(Arena *arena, const GuessedGeometry *geometry,
                            const KernelInput *pointer, size_t size)
{
    static const char *const POWERS[] = {"n", "n * n", "n * n * n"};
    const char *power = POWERS[geometry->axes - 1 + geometry->has_rows];
    uint64_t bytes = pointer ? step_length(pointer->byte_step, geometry->block[0]) : 0;
    uint64_t unit = geometry->per_block * size;
    uint64_t times = bytes / unit + (bytes % unit != 0);
    return times > 1 && times <= MOST_PER_ELEMENT
               ? arena_printf(arena, "%" PRIu64 " * %s", times, power)
               : power;
}
