#include "cpu/machine/image.h"

#include <string.h>

enum { CONST_SIZE = 64 << 10 };

// A variable in a body is parsed anew for each kernel, so it is known by its place in the text.
typedef struct VariableKey {
    uint32_t file;
    uint32_t start;
    uint32_t index;
} VariableKey;

typedef struct PlacedVariable {
    VariableKey key;
    Region region;
    const ProgramFile *file;
    PtxVariable variable; // a copy, since a body may be freed first
} PlacedVariable;

uint64_t function_address(const ProgramFile *file, const PtxFunction *function)
{
    enum { FILE_SHIFT = 40, SPACING = 16 };
    return ((uint64_t)file->index << FILE_SHIFT) + (uint64_t)(function->index + 1) * SPACING;
}

static PlacedVariable *place_variable(Image *image, const ProgramFile *file,
                                      const PtxVariable *declared, Error *error)
{
    Location where = {file->ptx->path, declared->line, 0};
    const PtxVariable *variable = declared->owner == PTX_OF_MODULE
                                      ? program_link_variable(image->program, &file, declared)
                                      : declared;
    if (!variable || (variable->space != PTX_GLOBAL && variable->space != PTX_CONST)) {
        error_set(error, STATUS_INVALID, where, "no file defines '%s' in global or const memory",
                  declared->name);
        return NULL;
    }
    VariableKey key = {file->index, variable->span.start, variable->index};
    PlacedVariable *place = map_get_slice(&image->places, (const char *)&key, sizeof key);
    if (place)
        return place;

    if (variable->space == PTX_CONST && (variable->size > CONST_SIZE - image->const_size)) {
        error_set(error, STATUS_INVALID, where,
                  "with '%s', the constants take more than the %s that a GPU has for them",
                  variable->name, byte_size(CONST_SIZE).text);
        return NULL;
    }
    place = ARENA_NEW(&image->arena, PlacedVariable);
    const char *name = arena_string(&image->arena, variable->name);
    *place = (PlacedVariable){key, bytes_region(name, variable->size), file, *variable};
    place->variable.name = name;
    Window *window = memory_allocate(image->memory, variable->space, &place->region, error);
    if (!window) {
        error_locate(error, where);
        return NULL;
    }
    window->variable = &place->variable;
    image->const_size += variable->space == PTX_CONST ? variable->size : 0;
    map_put_slice(&image->places, &image->arena, (const char *)&place->key, sizeof key, place);
    *LIST_ADD(&image->arena, &image->placed) = place;
    return place;
}

static bool find_target(Image *image, const ProgramFile *file, const PtxRelocation *relocation,
                        uint64_t *address, Error *error)
{
    if (relocation->function) {
        const PtxFunction *function =
            program_link_function(image->program, &file, relocation->function);
        *address = function ? function_address(file, function) : 0;
        return true;
    }
    const PlacedVariable *target = place_variable(image, file, relocation->variable, error);
    if (!target)
        return false;
    *address = target->region.address;
    if (!relocation->generic && space_of(*address) == PTX_CONST)
        *address = (uint32_t)*address;
    return true;
}

static bool initialize(Image *image, const PlacedVariable *place, Error *error)
{
    const PtxInitializer *initializer = place->variable.initializer;
    if (!initializer)
        return true;
    uint64_t start = place->region.address;
    if (!memory_write(image->memory, start, initializer->bytes, initializer->size, error))
        return false;
    for (size_t i = 0; i < initializer->relocations.count; i++) {
        const PtxRelocation *relocation = &initializer->relocations.items[i];
        uint64_t address;
        if (!find_target(image, place->file, relocation, &address, error))
            return false;
        address = (address + (uint64_t)relocation->addend) >> relocation->shift;
        if (!memory_write(image->memory, start + relocation->offset, &address,
                          MIN_OF(relocation->size, sizeof address), error))
            return false;
    }
    return true;
}

bool image_find_variable(Image *image, const ProgramFile *file, const PtxVariable *variable,
                         uint64_t *address, Error *error)
{
    *address = 0;
    if (!image->memory)
        return true;
    const PlacedVariable *place = place_variable(image, file, variable, error);
    if (!place)
        return false;
    *address = place->region.address;
    // An initialiser may point at further variables, which join the end of the list.
    while (image->initialized < image->placed.count) {
        if (!initialize(image, image->placed.items[image->initialized++], error)) {
            image->initialized = image->placed.count;
            return false;
        }
    }
    return true;
}

void image_free(Image *image)
{
    for (size_t i = 0; i < image->placed.count; i++)
        memory_release(image->memory, &image->placed.items[i]->region);
    arena_free(&image->arena);
}
