// mov, and conversions between address spaces.
#include "cpu/decode/moves.h"
#include "cpu/machine/machine.h"
#include "cpu/ops/opcodes.h"

// mov

static PtxType bits_type(unsigned bits)
{
    return bits == 8    ? PTX_B8
           : bits == 16 ? PTX_B16
           : bits == 32 ? PTX_B32
           : bits == 64 ? PTX_B64
                        : PTX_NO_TYPE;
}

// Packs up to 32 bits.
static Register pack_word(Decoder *decoder, const Register *parts, unsigned count, unsigned bits)
{
    Register word = parts[0];
    for (unsigned i = 1; i < count; i++) {
        Register next = new_register(decoder, WIDTH_WORD);
        emit_insertion(decoder, next, word, parts[i], i * bits, bits);
        word = next;
    }
    return word;
}

// `to` has up to 64 bits.
static void pack(Decoder *decoder, Register to, const Register *parts, unsigned count,
                 unsigned bits)
{
    if (count == 1 || count * bits <= 32) {
        emit_copy(decoder, to, pack_word(decoder, parts, count, bits));
        return;
    }
    Register low = pack_word(decoder, parts, count / 2, bits);
    emit_pairing(decoder, to, low, pack_word(decoder, parts + count / 2, count / 2, bits));
}

// The register, or both halves of the one, that mov packs or unpacks. Returns how many.
static unsigned whole_registers(Decoder *decoder, unsigned index, PtxType type, Role role,
                                Register *whole)
{
    if (type == PTX_B128) {
        whole[0] = half_register(decoder, index, 0);
        whole[1] = half_register(decoder, index, 1);
        return 2;
    }
    whole[0] = role == ROLE_RESULT ? result_part(decoder, index, 0, type)
                                   : source_part(decoder, index, 0, type);
    return 1;
}

static void decode_pack(Decoder *decoder, PtxType type, unsigned count)
{
    unsigned bits = data_bits(type) / count;
    Register parts[4], whole[2];
    for (unsigned i = 0; i < count; i++)
        parts[i] = source_part(decoder, 1, i, bits_type(bits));
    unsigned wholes = whole_registers(decoder, 0, type, ROLE_RESULT, whole);
    for (unsigned i = 0; i < wholes && !decoder->has_failed; i++)
        pack(decoder, whole[i], parts + i * count / wholes, count / wholes, bits);
}

static void decode_unpack(Decoder *decoder, PtxType type, unsigned count)
{
    unsigned bits = data_bits(type) / count;
    Register whole[2] = {0};
    whole_registers(decoder, 1, type, ROLE_SOURCE, whole);
    for (unsigned i = 0; i < count; i++) {
        Register part = result_part(decoder, 0, i, bits_type(bits));
        if (bits == 64)
            emit_copy(decoder, part, whole[i]);
        else
            emit_field(decoder, part, whole[i * bits / 64], i * bits % 64);
    }
}

// All sources are read first: `mov.v2.f32 {a, b}, {b, a}` swaps.
static void decode_vector_move(Decoder *decoder, PtxType type, unsigned count)
{
    Register values[4];
    for (unsigned i = 0; i < count; i++) {
        values[i] = new_register(decoder, data_width(type));
        emit_copy(decoder, values[i], source_part(decoder, 1, i, type));
    }
    for (unsigned i = 0; i < count; i++)
        emit_copy(decoder, result_part(decoder, 0, i, type), values[i]);
}

static void decode_plain_move(Decoder *decoder, PtxType type)
{
    Register from[2], to[2];
    whole_registers(decoder, 1, type, ROLE_SOURCE, from);
    unsigned count = whole_registers(decoder, 0, type, ROLE_RESULT, to);
    for (unsigned i = 0; i < count; i++)
        emit_copy(decoder, to[i], from[i]);
}

void decode_mov(Decoder *decoder)
{
    unsigned vector = take_vector(decoder);
    PtxType type = take_type(decoder);
    unsigned results = operand_parts(decoder, 0), sources = operand_parts(decoder, 1);
    unsigned parts = MAX_OF(results, sources);
    bool has_shape =
        vector > 1 ? results == vector && sources == vector : MIN_OF(results, sources) == 1;
    if (!has_shape || (parts != 1 && parts != 2 && parts != 4))
        reject_invalid(decoder, "the operands of mov do not match");
    else if (vector > 1)
        decode_vector_move(decoder, type, vector);
    else if (sources > 1)
        decode_pack(decoder, type, sources);
    else if (results > 1)
        decode_unpack(decoder, type, results);
    else
        decode_plain_move(decoder, type);
    finish_instruction(decoder);
}

// Address spaces

// Keeps the low half, and puts the mode above it.
VECTORIZED HANDLER(retag_address)
{
    const LaneU64 *a = OPERAND(1);
    uint64_t tag = (uint64_t)instruction->mode << 32;
    SET_RESULT(LaneU64, (a[lane] & UINT32_MAX) | tag);
}

void decode_cvta(Decoder *decoder)
{
    bool is_to_space = take_modifier(decoder, "to");
    PtxSpace space = take_space(decoder);
    PtxType type = take_type(decoder);
    if (space == PTX_GENERIC || (type != PTX_U64 && type != PTX_U32))
        reject_unsupported(decoder);
    if (type == PTX_U32)
        reject_lacking(decoder, "32-bit generic addresses");
    Register from = source_part(decoder, 1, 0, PTX_U64);
    Register to = result_part(decoder, 0, 0, PTX_U64);
    const Preset *known = decoder->draft.registers.items[from].preset;
    uint32_t tag = is_to_space ? 0 : space;
    if (space == PTX_GLOBAL)
        emit_copy(decoder, to, from);
    else if (known && known->kind == PRESET_LITERAL)
        emit_copy(
            decoder, to,
            constant_register(decoder, (uint64_t)tag << 32 | (uint32_t)known->value, WIDTH_PAIR));
    else if (known && known->kind == PRESET_SHARED && known->value < LARGEST_SMALL_OBJECT)
        emit_copy(decoder, to,
                  draft_preset(&decoder->draft,
                               (Preset){(uint64_t)tag << 32 | known->value, PRESET_SHARED,
                                        known->argument, .width = WIDTH_PAIR}));
    else
        EMIT_WITH(decoder, retag_address, tag, RESULT(to), SOURCE(from));
    finish_instruction(decoder);
}

HANDLER(is_in_space)
{
    const LaneU64 *a = OPERAND(1);
    PtxSpace space = instruction->mode;
    // A GPU keeps constants and parameters in global memory.
    SET_PREDICATE(space_of(a[lane]) == space ||
                  (space == PTX_GLOBAL && is_read_only(space_of(a[lane]))));
}

HANDLER(is_in_own_block)
{
    const LaneU64 *a = OPERAND(1);
    const Block *block = warp->block;
    bool is_alone = block->grid->cluster_size == 1;
    SET_PREDICATE(space_of(a[lane]) == PTX_SHARED &&
                  (is_alone || shared_address_rank(block->grid, a[lane]) == block->rank));
}

void decode_isspacep(Decoder *decoder)
{
    bool in_cluster = ptx_has_modifier(decoder_instruction(decoder), "shared::cluster");
    PtxSpace space = take_space(decoder);
    add_result(decoder, 0, PTX_PRED);
    add_source(decoder, 1, PTX_B64);
    emit(decoder, space == PTX_SHARED && !in_cluster ? is_in_own_block : is_in_space, space);
}
