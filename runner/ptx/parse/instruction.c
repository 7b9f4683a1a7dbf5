// Questions about a parsed instruction.
#include "ptx/parse/body.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

int ptx_selector_lane(const char *selector)
{
    static const char LANES[] = "xyzwrgba";
    const char *found = selector && selector[0] && !selector[1] ? strchr(LANES, selector[0]) : NULL;
    return found ? (int)(found - LANES) % 4 : -1;
}

bool ptx_has_modifier(const PtxInstruction *instruction, const char *modifier)
{
    for (uint32_t i = 0; i < instruction->modifier_count; i++) {
        if (string_equals(instruction->modifiers[i], modifier))
            return true;
    }
    return false;
}

PtxType ptx_instruction_type(const PtxInstruction *instruction, unsigned nth)
{
    for (uint32_t i = 0; i < instruction->modifier_count; i++) {
        PtxType type = ptx_type_find(instruction->modifiers[i]);
        if (type != PTX_NO_TYPE && nth-- == 0)
            return type;
    }
    return PTX_NO_TYPE;
}

PtxSpace ptx_instruction_space(const PtxInstruction *instruction, unsigned nth)
{
    for (uint32_t i = 0; i < instruction->modifier_count; i++) {
        PtxSpace space = ptx_space_find(instruction->modifiers[i]);
        if (space != PTX_GENERIC && nth-- == 0)
            return space;
    }
    return PTX_GENERIC;
}

unsigned ptx_instruction_lanes(const PtxInstruction *instruction)
{
    for (uint32_t i = 0; i < instruction->modifier_count; i++) {
        const char *word = instruction->modifiers[i];
        if (word[0] == 'v' && word[1] >= '2' && word[1] <= '8' && !word[2])
            return (unsigned)(word[1] - '0');
    }
    return 1;
}

Location ptx_instruction_location(const PtxModule *module, const PtxInstruction *instruction)
{
    return (Location){module->path, instruction->line, 0};
}

bool ptx_is_toolkit_file(const char *path)
{
    if (strstr(path, "/triton/language/") || strstr(path, "/numba/") || strstr(path, "/lib/clang/"))
        return true;
    // As they are named where the build has stripped the toolkit's folder.
    if (string_starts_with(path, "crt/") ||
        ((string_starts_with(path, "device_") || string_starts_with(path, "sm_")) &&
         string_ends_with(path, ".hpp")))
        return true;
    return strstr(path, "/include/") && (strstr(path, "/cuda") || strstr(path, "/targets/") ||
                                         strstr(path, "/nvidia/") || strstr(path, "/usr/include/"));
}

Location ptx_source_location(const PtxModule *module, const PtxLoc *loc)
{
    Location innermost = NOWHERE;
    for (int depth = 0; loc && depth < PTX_MAX_NESTING; loc = loc->inlined_at, depth++) {
        Location place = {ptx_source_file(module, loc->file), loc->line, loc->column};
        if (!place.file || !place.line)
            continue;
        if (!ptx_is_toolkit_file(place.file))
            return place;
        if (!innermost.file)
            innermost = place;
    }
    return innermost;
}
