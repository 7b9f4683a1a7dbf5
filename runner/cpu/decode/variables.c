// Where variables live. A device function's parameters are 32-bit registers, unless their address
// is taken: then they join its local variables in a frame on the thread's stack.
#include "cpu/decode/moves.h"

enum {
    LARGEST_FRAME = 512 << 10, // a GPU's limit on a thread's local memory
    LARGEST_ALIGNMENT = 4096,
    MOST_REGISTERS = 1 << 24,
};

typedef struct SharedEntry {
    const PtxVariable *variable;
    uint32_t number;
} SharedEntry;

static bool is_kernel(const Decoder *decoder)
{
    return decoder->current->function->is_entry;
}

static Home *find_home(const Decoder *decoder, const PtxVariable *variable)
{
    if (variable->owner == PTX_OF_MODULE || variable->owner == PTX_OF_PROTOTYPE)
        return NULL;
    return &decoder->homes[variable->owner][variable->index];
}

const Home *home_of(const Decoder *decoder, const PtxVariable *variable)
{
    const Home *home = find_home(decoder, variable);
    return home && home->kind != HOME_NONE ? home : NULL;
}

static void place_in_frame(Decoder *decoder, uint32_t index, const PtxVariable *variable,
                           Home *home)
{
    Function *function = &decoder->draft.code->functions.items[index];
    uint32_t alignment = MAX_OF(variable->alignment, 4);
    uint64_t offset = align_up(function->frame_size, alignment);
    if (variable->size > LARGEST_FRAME || offset + variable->size > LARGEST_FRAME ||
        alignment > LARGEST_ALIGNMENT) {
        reject_invalid(decoder, "%s needs more than the %s of local memory that a thread can have",
                       decoder->current->function->name, byte_size(LARGEST_FRAME).text);
        return;
    }
    *home = (Home){.kind = HOME_FRAME, .offset = (uint32_t)offset};
    // A parameter is copied by whole words.
    uint64_t size = variable->space == PTX_PARAM ? align_up(variable->size, 4) : variable->size;
    function->frame_size = (uint32_t)(offset + size);
    function->frame_alignment = MAX_OF(function->frame_alignment, alignment);
}

static void place_in_words(Decoder *decoder, const PtxVariable *variable, Home *home)
{
    Register first = (Register)decoder->draft.registers.count;
    if (variable->size > LARGEST_FRAME || first > MOST_REGISTERS) {
        reject_lacking(decoder, "parameters as large as %s", variable->name);
        return;
    }
    *home = (Home){.kind = HOME_WORDS, .first_word = first};
    for (uint64_t offset = 0; offset < variable->size; offset += 4)
        new_register(decoder, WIDTH_WORD);
}

static bool is_function_param(const Decoder *decoder, const PtxVariable *variable)
{
    return variable->space == PTX_PARAM &&
           !(variable->owner == PTX_OF_PARAMS && is_kernel(decoder));
}

static void assign_home(Decoder *decoder, const PtxVariable *variable)
{
    Home *home = find_home(decoder, variable);
    if (home->kind == HOME_NONE && variable->space == PTX_LOCAL)
        place_in_frame(decoder, decoder->current->index, variable, home);
    if (home->kind == HOME_NONE && is_function_param(decoder, variable))
        place_in_words(decoder, variable, home);
}

static void frame_addressed_params(Decoder *decoder, const PtxInstruction *statement)
{
    for (uint32_t i = 0; i < statement->operand_count; i++) {
        const PtxOperand *operand = &statement->operands[i];
        if (operand->kind != PTX_OPERAND_VARIABLE || !is_function_param(decoder, operand->variable))
            continue;
        Home *home = find_home(decoder, operand->variable);
        if (home && home->kind == HOME_NONE)
            place_in_frame(decoder, decoder->current->index, operand->variable, home);
    }
}

void assign_homes(Decoder *decoder)
{
    Arena *arena = &decoder->draft.arena;
    const PtxBody *body = decoder->body;
    const PtxFunction *function = body->function;
    decoder->homes[PTX_OF_PARAMS] = ARENA_ARRAY(arena, Home, function->params.count);
    decoder->homes[PTX_OF_RESULTS] = ARENA_ARRAY(arena, Home, function->results.count);
    decoder->homes[PTX_OF_BODY] = ARENA_ARRAY(arena, Home, body->variables.count);
    for (size_t i = 0; i < body->registers.count; i++) {
        const PtxRegister *named = body->registers.items[i];
        if (named->param)
            *find_home(decoder, named->param) = (Home){.kind = HOME_REGISTER, .named = named};
    }
    for (size_t i = 0; i < body->instructions.count; i++)
        frame_addressed_params(decoder, &body->instructions.items[i]);
    for (size_t i = 0; i < function->params.count; i++)
        assign_home(decoder, &function->params.items[i]);
    for (size_t i = 0; i < function->results.count; i++)
        assign_home(decoder, &function->results.items[i]);
    for (size_t i = 0; i < body->variables.count; i++)
        assign_home(decoder, body->variables.items[i]);
}

// Returns its index in Code.shared, plus 1.
static uint32_t add_shared(Decoder *decoder, SharedVariable added)
{
    Code *code = decoder->draft.code;
    if (code->shared.count + 1 == MOST_SMALL_WINDOWS) {
        reject_lacking(decoder, "more than %d shared variables", MOST_SMALL_WINDOWS - 2);
        return 1;
    }
    *LIST_ADD(&code->arena, &code->shared) = added;
    return (uint32_t)code->shared.count;
}

static Register shared_register(Decoder *decoder, uint32_t number, int64_t offset, Width width)
{
    return draft_preset(&decoder->draft,
                        (Preset){(uint64_t)offset, PRESET_SHARED, number - 1, .width = width});
}

Register reserved_shared_address(Decoder *decoder, Width width)
{
    if (!decoder->reserved_shared)
        decoder->reserved_shared = add_shared(
            decoder,
            (SharedVariable){.region = bytes_region("reserved_smem", RESERVED_SHARED_SIZE)});
    return shared_register(decoder, decoder->reserved_shared, 0, width);
}

static uint32_t shared_number(Decoder *decoder, const PtxVariable *declared)
{
    Draft *draft = &decoder->draft;
    const ProgramFile *file = decoder->current->file;
    const PtxVariable *variable =
        declared->owner == PTX_OF_MODULE
            ? program_link_variable(decoder->image->program, &file, declared)
            : declared;
    // Every extern array names the same memory.
    if (!variable || variable->is_unsized) {
        if (!decoder->dynamic_shared)
            decoder->dynamic_shared = add_shared(
                decoder, (SharedVariable){bytes_region(declared->name, 0), .position = UINT64_MAX,
                                          .variable = declared, .is_dynamic = true});
        SharedVariable *dynamic = &draft->code->shared.items[decoder->dynamic_shared - 1];
        dynamic->alignment = MAX_OF(dynamic->alignment, declared->alignment);
        return decoder->dynamic_shared;
    }
    SharedEntry *entry =
        map_get_slice(&decoder->shared_numbers, (const char *)&variable, sizeof variable);
    if (entry)
        return entry->number;
    SharedVariable added = {bytes_region(variable->name, variable->size), variable->alignment,
                            (uint64_t)file->index << 32 | variable->span.start,
                            .variable = variable};
    entry = ARENA_NEW(&draft->arena, SharedEntry);
    *entry = (SharedEntry){variable, add_shared(decoder, added)};
    map_put_slice(&decoder->shared_numbers, &draft->arena, (const char *)&entry->variable,
                  sizeof variable, entry);
    draft->code->static_shared += MIN_OF(variable->size, UINT32_MAX);
    return entry->number;
}

Register frame_address(Decoder *decoder, uint64_t offset, Width width)
{
    if (is_kernel(decoder))
        return constant_register(decoder, STACK_BASE + offset, width);
    Register frame = decoder->draft.functions[decoder->current->index].frame;
    return resize_register(decoder, offset_register(decoder, frame, offset), width);
}

// A .local at module scope lasts as long as its thread, so it joins the frame of the kernel.
static uint32_t outer_local_offset(Decoder *decoder, const PtxVariable *variable)
{
    typedef struct {
        const PtxVariable *variable;
        Home home;
    } OuterLocal;
    OuterLocal *local =
        map_get_slice(&decoder->outer_locals, (const char *)&variable, sizeof variable);
    if (!local) {
        local = ARENA_NEW(&decoder->draft.arena, OuterLocal);
        local->variable = variable;
        place_in_frame(decoder, (uint32_t)decoder->draft.code->functions.count - 1, variable,
                       &local->home);
        map_put_slice(&decoder->outer_locals, &decoder->draft.arena, (const char *)&local->variable,
                      sizeof variable, local);
    }
    return local->home.offset;
}

static uint64_t placed_address(Decoder *decoder, const PtxVariable *variable, Width width)
{
    uint64_t address = 0;
    if (ptx_type_info(variable->type)->kind == PTX_CLASS_OPAQUE)
        reject_lacking(decoder, "textures and surfaces, such as %s", variable->name);
    if (variable->space == PTX_GLOBAL && width != WIDTH_PAIR)
        reject_lacking(decoder, "32-bit addresses of global memory");
    if (!decoder->has_failed && !image_find_variable(decoder->image, decoder->current->file,
                                                     variable, &address, decoder->error))
        reject_with_error(decoder);
    return variable->space == PTX_CONST ? (uint32_t)address : address;
}

Register variable_address(Decoder *decoder, const PtxVariable *variable, int64_t offset,
                          Width width, PtxSpace *space)
{
    const Home *home = home_of(decoder, variable);
    if (home && home->kind == HOME_FRAME) {
        *space = PTX_LOCAL;
        return frame_address(decoder, home->offset + (uint64_t)offset, width);
    }
    uint64_t address = 0;
    *space = variable->space;
    if (variable->space == PTX_SHARED)
        return shared_register(decoder, shared_number(decoder, variable), offset, width);
    if (variable->space == PTX_GLOBAL || variable->space == PTX_CONST)
        address = placed_address(decoder, variable, width);
    else if (variable->space == PTX_LOCAL && variable->owner == PTX_OF_MODULE)
        address = STACK_BASE + outer_local_offset(decoder, variable);
    else if (variable->space == PTX_PARAM && variable->owner == PTX_OF_PARAMS && is_kernel(decoder))
        address = small_window_base(1) + variable->offset;
    else
        reject_lacking(decoder, "this use of %s", variable->name);
    return constant_register(decoder, address + (uint64_t)offset, width);
}
