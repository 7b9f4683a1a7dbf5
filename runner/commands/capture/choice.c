#include "commands/capture/choice.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "module/names.h"

// Mangled, or as in the source with or without its namespaces and template arguments.
static bool name_matches(Arena *arena, const char *pattern, const char *mangled)
{
    if (fnmatch(pattern, mangled, 0) == 0)
        return true;
    for (const char *name = name_demangle(arena, mangled).name;; name += name_scope_length(name)) {
        if (fnmatch(pattern, name, 0) == 0 ||
            fnmatch(pattern, arena_slice(arena, name, name_length_without_arguments(name)), 0) == 0)
            return true;
        if (!name_scope_length(name))
            return false;
    }
}

bool choice_matches(const CaptureOptions *options, const OfferedLaunch *launch)
{
    Arena arena = {0};
    bool matches = false;
    for (size_t i = 0; !matches && i < launch->offer.step_count; i++) {
        const OfferedStep *step = &launch->steps[i];
        bool is_kernel = step->record.kind == STEP_KERNEL;
        matches = options->kernels.count == 0 && (is_kernel || step->record.kind == STEP_UNKNOWN);
        for (size_t k = 0; is_kernel && !matches && k < options->kernels.count; k++)
            matches = name_matches(&arena, options->kernels.items[k], step->name);
    }
    arena_free(&arena);
    return matches;
}

bool choice_has_ordinal(const CaptureOptions *options, uint64_t ordinal)
{
    return options->ordinals.count == 0 || choice_next_ordinal(options, ordinal - 1) == ordinal;
}

uint64_t choice_next_ordinal(const CaptureOptions *options, uint64_t ordinal)
{
    uint64_t next = 0;
    for (size_t i = 0; i < options->ordinals.count; i++) {
        const OrdinalRange *range = &options->ordinals.items[i];
        uint64_t first = MAX_OF(range->first, ordinal + 1);
        if (first <= range->last && (!next || first < next))
            next = first;
    }
    return next;
}

// 0 for anything but a number from 1 up.
static uint64_t read_ordinal(const char **text)
{
    char *end = NULL;
    if (!isdigit((unsigned char)**text))
        return 0;
    uint64_t value = strtoull(*text, &end, 10);
    *text = end;
    return value < INT64_MAX ? value : 0;
}

bool ordinals_parse(const char *text, Arena *arena, OrdinalRanges *ranges, Error *error)
{
    do {
        OrdinalRange range;
        text += strspn(text, " ");
        range.first = range.last = read_ordinal(&text);
        if (*text == '-')
            range.last = *++text && *text != ',' ? read_ordinal(&text) : INT64_MAX;
        if (!range.first || range.last < range.first || (*text && *text != ','))
            return INVALID(error, NOWHERE, "numbers from 1 up, such as 3, 1,5-9 or 100-");
        *LIST_ADD(arena, ranges) = range;
    } while (*text++);
    return true;
}
