#include "run/observed.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int compare_descending(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int compare_places(Location a, Location b)
{
    int files = strcmp(a.file, b.file);
    return files ? files : compare_descending(b.line, a.line);
}

// By what could be saved, then by memory traffic, then by idle lanes.
static int compare_lines(const void *left, const void *right)
{
    const Counts *a = &((const LineCounts *)left)->counts,
                 *b = &((const LineCounts *)right)->counts;
    const int orders[] = {
        compare_descending(counts_sum(a, PART_EXCESS), counts_sum(b, PART_EXCESS)),
        compare_descending(counts_sum(a, PART_COST), counts_sum(b, PART_COST)),
        compare_descending(a->of[COUNT_IDLE_LANES], b->of[COUNT_IDLE_LANES]),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (orders[i])
            return orders[i];
    }
    return compare_places(((const LineCounts *)left)->where, ((const LineCounts *)right)->where);
}

void counted_launch_add_lines(CountedLaunch *launch, const Profile *profile, Arena *arena)
{
    Arena scratch = {0};
    Map places = {0}; // in `lines`
    for (size_t i = 0; i < profile->statement_count; i++) {
        const StatementProfile *statement = profile->statements[i];
        if (!statement)
            continue;
        Location where = statement->line;
        const char *key = arena_printf(&scratch, "%u:%s", where.line, where.file);
        size_t *place = map_get(&places, key);
        if (!place) {
            place = arena_copy(&scratch, &launch->lines.count, sizeof *place);
            map_put(&places, &scratch, key, place);
            where.file = arena_string(arena, where.file);
            LIST_ADD(arena, &launch->lines)->where = where;
        }
        LineCounts *line = &launch->lines.items[*place];
        counts_add(&line->counts, &statement->counts);
        counts_add(&launch->total, &statement->counts);
        Waste *worst = &line->wastes[statement->waste.traffic];
        if (statement->waste.excess > worst->excess) {
            *worst = statement->waste;
            worst->array = arena_string(arena, worst->array);
        }
    }
    arena_free(&scratch);
    if (launch->lines.count > 1)
        qsort(launch->lines.items, launch->lines.count, sizeof(LineCounts), compare_lines);
}

static void add_distance(const Waste *waste, Text *out)
{
    uint64_t bytes = (uint64_t)llabs(waste->stride);
    text_printf(out, "%" PRIu64 " byte%s", bytes, plural(bytes));
    if (waste->element_size > 1 && bytes % waste->element_size == 0)
        text_printf(out, " (%" PRIu64 " element%s)", bytes / waste->element_size,
                    plural(bytes / waste->element_size));
}

static void add_layout(const Waste *waste, Text *out)
{
    switch (waste->layout) {
    case LAYOUT_STRIDED:
        text_add(out, "a stride of ");
        add_distance(waste, out);
        text_add(out, " from lane to lane");
        break;
    case LAYOUT_ROWS:
        text_add(out, "a stride of ");
        add_distance(waste, out);
        text_printf(out, " after every %u lanes", waste->run);
        break;
    case LAYOUT_MISALIGNED:
        text_add(out, "a start ");
        add_distance(waste, out);
        text_add(out, " into a sector");
        break;
    default:
        text_add(out, "an irregular spread of the lanes");
    }
}

void waste_describe(const Waste *waste, Text *out)
{
    text_printf(out, "%s: ", waste->array);
    uint32_t fewest = waste->cost - waste->excess;
    if (waste->traffic >= TRAFFIC_GLOBAL_ATOMIC) {
        text_printf(out, "%u lanes of a warp meet at %u address%s", waste->cost, fewest,
                    fewest == 1 ? "" : "es");
        return;
    }
    add_layout(waste, out);
    text_printf(out, " makes a request take %u %s where %u would do", waste->cost,
                waste->traffic <= TRAFFIC_GLOBAL_STORE ? "sectors" : "wavefronts", fewest);
}
