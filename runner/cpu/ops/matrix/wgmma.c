// wgmma: a product of 64 rows by the four warps of a warpgroup, with B in shared memory.
//
// It is worked out when it is issued, because compilers copy accumulators from register to register
// before the wait, and the assembler makes nothing of such copies. It remains asynchronous work
// until its wait_group, so the observers see its reads last that long, and cpu/tools/warpgroup.c
// reports any other use of its registers.
#include <inttypes.h>

#include "cpu/decode/statement.h"
#include "cpu/machine/access.h"
#include "cpu/machine/async.h"
#include "cpu/machine/findings.h"
#include "cpu/ops/matrix/fragment.h"

// The mode.
enum {
    SELECTOR = 1 << 0,
    IS_SPARSE = 1 << 1,
    A_IN_REGISTERS = 1 << 2,
    TRANSPOSES_A = 1 << 3,
    TRANSPOSES_B = 1 << 4,
    NEGATES = 1 << 5,
    SATURATES = 1 << 6,
    COLUMNS_SHIFT = 7, // nine bits
    D_SHIFT = 16,      // four bits for each type
    A_SHIFT = 20,
    B_SHIFT = 24,
};

enum {
    WARP_ROWS = 16,
    ROWS = WARPGROUP_SIZE * WARP_ROWS,
    MOST_COLUMNS = 256,
    A_WORDS = 8,      // in a row, whatever the type
    A_REGISTERS = 4,  // likewise
    CHUNK_BYTES = 16, // what a descriptor counts in, and a swizzle moves
    CHUNK_WORDS = CHUNK_BYTES / 4,
    MOST_CHUNKS = MOST_COLUMNS * 2 * A_WORDS / CHUNK_WORDS,
};

// The operands: these, then the registers of D, then those of A if it has any.
enum { A_DESCRIPTOR, B_DESCRIPTOR, ADDS_D, METADATA, FIRST_OF_D };

// A matrix descriptor, with its addresses and strides in bytes. The matrix is made of groups of
// eight rows of memory, each row `row_bytes` long.
typedef struct Descriptor {
    uint32_t start;
    uint32_t leading;
    uint32_t stride;
    uint32_t phase;     // the "base offset": in which row of 128 bytes the swizzle's pattern starts
    uint32_t row_bytes; // 16 without a swizzle
} Descriptor;

#define DESCRIPTOR_FIELDS UINT64_C(0xC00E3FFF3FFF3FFF)

static Descriptor decode_descriptor(uint64_t bits)
{
    static const uint32_t ROW_BYTES[] = {CHUNK_BYTES, 128, 64, 32};
    return (Descriptor){.start = (bits & 0x3FFF) * CHUNK_BYTES,
                        .leading = (bits >> 16 & 0x3FFF) * CHUNK_BYTES,
                        .stride = (bits >> 32 & 0x3FFF) * CHUNK_BYTES,
                        .phase = bits >> 49 & 7,
                        .row_bytes = ROW_BYTES[bits >> 62]};
}

// A or B in shared memory. Its lines are the rows of A or the columns of B.
typedef struct SharedMatrix {
    Descriptor descriptor;
    unsigned lines;
    unsigned words;     // in a line
    bool is_transposed; // a row of memory runs across the lines, not along k; for 16-bit types
} SharedMatrix;

// The 18-bit address of chunk number `chunk` of row `row`. That is a line or, if transposed, a k.
static uint32_t chunk_address(const SharedMatrix *matrix, unsigned row, unsigned chunk)
{
    const Descriptor *d = &matrix->descriptor;
    // The two offsets change roles in one layout.
    bool swaps = matrix->is_transposed && d->row_bytes == CHUNK_BYTES;
    uint32_t down = swaps ? d->leading : d->stride;
    uint32_t across = swaps ? d->stride : d->leading;
    uint32_t within = chunk * CHUNK_BYTES & (d->row_bytes - 1);
    uint32_t address = d->start + row / 8 * down + row % 8 * d->row_bytes +
                       chunk * CHUNK_BYTES / d->row_bytes * across + within;
    uint32_t swizzle = (address / 128 - d->phase) * CHUNK_BYTES & (d->row_bytes - 1);
    return (address ^ swizzle) % LARGEST_SMALL_OBJECT;
}

// Finds each chunk's bytes, with one access for each run of neighbours. False after a fault.
static bool locate_chunks(AsyncWork *work, const uint32_t *addresses, unsigned count,
                          const uint8_t **chunks)
{
    for (unsigned first = 0, end; first < count; first = end) {
        uint32_t low = addresses[first];
        uint32_t size = CHUNK_BYTES;
        for (end = first + 1; end < count; end++, size += CHUNK_BYTES) {
            if (addresses[end] != low + size && addresses[end] + CHUNK_BYTES != low)
                break;
            low = MIN_OF(low, addresses[end]);
        }
        Access access = {work->warp, work->instruction, PTX_SHARED,
                         size,       .reads = true,     .work = work};
        const uint8_t *bytes = access_range(&access, 0, shared_address_at(work->warp->block, low));
        if (!bytes)
            return false;
        for (unsigned i = first; i < end; i++)
            chunks[i] = bytes + (addresses[i] - low);
    }
    return true;
}

// Into the layout of a Product's factor.
static bool read_matrix(AsyncWork *work, const SharedMatrix *matrix, uint32_t *words)
{
    unsigned rows = matrix->is_transposed ? 2 * matrix->words : matrix->lines;
    unsigned in_row = matrix->is_transposed ? matrix->lines / 8 : matrix->words / CHUNK_WORDS;
    uint32_t addresses[MOST_CHUNKS];
    const uint8_t *chunks[MOST_CHUNKS];
    for (unsigned i = 0; i < rows * in_row; i++)
        addresses[i] = chunk_address(matrix, i / in_row, i % in_row);
    if (!locate_chunks(work, addresses, rows * in_row, chunks))
        return false;

    for (unsigned i = 0; i < rows * in_row; i++) {
        size_t row = i / in_row;
        size_t chunk = i % in_row;
        if (matrix->is_transposed) {
            uint8_t *halves = (uint8_t *)&words[row / 2 * matrix->lines + 8 * chunk] + row % 2 * 2;
            for (size_t line = 0; line < 8; line++)
                memcpy(halves + 4 * line, chunks[i] + 2 * line, 2);
        } else {
            for (size_t word = 0; word < CHUNK_WORDS; word++)
                memcpy(&words[(CHUNK_WORDS * chunk + word) * matrix->lines + row],
                       chunks[i] + 4 * word, 4);
        }
    }
    return true;
}

// Code may put `address >> 4` into a descriptor without the ISA's mask, which does no harm on a GPU
// outside clusters. Here an address has higher bits, which name its variable. If all of those have
// spilled into the descriptor, they are taken out again.
static uint64_t drop_spilled_address(const Block *block, uint64_t bits)
{
    uint32_t address =
        shared_address_at(block, decode_descriptor(bits).start) - (uint32_t)block->shared.start;
    uint64_t spilled = (address - address % LARGEST_SMALL_OBJECT) / CHUNK_BYTES;
    return (bits & spilled) == spilled ? bits - spilled : bits;
}

// The hardware takes a descriptor from one lane of each warp.
static bool read_described(AsyncWork *work, unsigned operand, SharedMatrix matrix, uint32_t *words)
{
    uint64_t bits = *(const LaneU64 *)operand_at(work->warp, work->instruction, operand);
    for (unsigned member = 0; member < WARPGROUP_SIZE; member++) {
        Warp *warp = warpgroup_member(work->warp, member);
        const LaneU64 *own = operand_at(warp, work->instruction, operand);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
            if ((own[lane] ^ bits) & DESCRIPTOR_FIELDS) {
                report_misuse(warp, work->instruction, lane, "descriptors differ",
                              "all threads of a warpgroup must give the same descriptor for %s; "
                              "this one has 0x%016" PRIx64 " and the first 0x%016" PRIx64,
                              operand == A_DESCRIPTOR ? "A" : "B", own[lane], bits);
                return false;
            }
        }
    }
    matrix.descriptor = decode_descriptor(drop_spilled_address(work->warp->block, bits));
    return read_matrix(work, &matrix, words);
}

static Element type_in(uint32_t mode, unsigned shift)
{
    return mode >> shift & 15;
}

// One warp's share of A or D.
static Fragment warp_fragment(uint32_t mode, MatrixRole role)
{
    Element a = type_in(mode, A_SHIFT);
    MatrixShape shape = {WARP_ROWS, mode >> COLUMNS_SHIFT & 511, A_WORDS * 32 / element_bits(a)};
    return upright_fragment(role, shape, role == ROLE_A ? a : type_in(mode, D_SHIFT));
}

HANDLER(multiply)
{
    uint32_t mode = instruction->mode;
    Fragment a_part = warp_fragment(mode, ROLE_A);
    Fragment d_part = warp_fragment(mode, ROLE_C);
    unsigned columns = d_part.length;
    _Alignas(64) uint32_t a[A_WORDS * ROWS];
    _Alignas(64) uint32_t b[2 * A_WORDS * MOST_COLUMNS];
    _Alignas(64) uint32_t d[ROWS * MOST_COLUMNS];
    uint64_t metadata[ROWS];

    AsyncWork *work = async_issue(warp, instruction, lanes, ASYNC_WGMMA, sizeof *work, NULL);
    SharedMatrix shared_a = {.lines = ROWS, .words = A_WORDS, .is_transposed = mode & TRANSPOSES_A};
    SharedMatrix shared_b = {.lines = columns,
                             .words = mode & IS_SPARSE ? 2 * A_WORDS : A_WORDS,
                             .is_transposed = mode & TRANSPOSES_B};
    if ((!(mode & A_IN_REGISTERS) && !read_described(work, A_DESCRIPTOR, shared_a, a)) ||
        !read_described(work, B_DESCRIPTOR, shared_b, b))
        return;

    for (size_t i = 0; i < WARPGROUP_SIZE; i++) {
        Warp *member = warpgroup_member(warp, (unsigned)i);
        size_t row = i * WARP_ROWS;
        if (mode & A_IN_REGISTERS)
            gather_factor(
                &(HeldFragment){member, instruction, FIRST_OF_D + d_part.registers, a_part},
                a + row, ROWS);
        if (mode & IS_SPARSE)
            gather_metadata(&(HeldFragment){member, instruction, METADATA, a_part}, mode & SELECTOR,
                            a + row, ROWS, metadata + row);
        if (*(const LaneU32 *)operand_at(member, instruction, ADDS_D))
            gather_accumulator(&(HeldFragment){member, instruction, FIRST_OF_D, d_part},
                               d + row * columns);
        else
            memset(d + row * columns, 0, sizeof *d * WARP_ROWS * columns);
    }
    bool is_fp8 = a_part.element == ELEMENT_E4M3 || a_part.element == ELEMENT_E5M2;
    tensor_multiply(&(Product){
        .a_type = a_part.element,
        .b_type = type_in(mode, B_SHIFT),
        .c_type = d_part.element,
        .d_type = d_part.element,
        .rows = ROWS,
        .columns = columns,
        .words = A_WORDS,
        .summation = is_fp8 ? SUM_COARSELY : SUM_AT_ONCE,
        .negates = mode & NEGATES,
        .saturates = mode & SATURATES,
        .a = a,
        .b = b,
        .c = d,
        .metadata = mode & IS_SPARSE ? metadata : NULL,
    });
    for (unsigned i = 0; i < WARPGROUP_SIZE; i++)
        scatter_accumulator(
            &(HeldFragment){warpgroup_member(warp, i), instruction, FIRST_OF_D, d_part}, ALL_LANES,
            d + (size_t)i * WARP_ROWS * columns);
}

// The constants from operand `index` on: the signs of A and B, and then their transposes. Integers
// have none, only 16-bit types can be transposed, and an A in registers cannot.
static uint32_t take_constants(Decoder *decoder, unsigned index, uint32_t mode)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < 2 && type_in(mode, D_SHIFT) != ELEMENT_S32; i++)
        mode ^= operand_literal(decoder, index++, &value) && (int32_t)value < 0 ? NEGATES : 0U;
    if (element_bits(type_in(mode, A_SHIFT)) != 16)
        return mode;
    if (!(mode & A_IN_REGISTERS))
        mode |= operand_literal(decoder, index++, &value) && value ? TRANSPOSES_A : 0U;
    return mode | (operand_literal(decoder, index, &value) && value ? TRANSPOSES_B : 0U);
}

// 0 for a shape or types that wgmma does not have.
static uint32_t take_form(Decoder *decoder)
{
    uint32_t sizes[3];
    Element d = take_element(decoder);
    Element a = take_element(decoder);
    Element b = take_element(decoder);
    bool is_sparse = take_modifier(decoder, "sp");
    unsigned bits = element_bits(a);
    if (!ptx_instruction_shape(decoder_instruction(decoder), sizes) ||
        !take_prefixed(decoder, "m64n") || sizes[1] % TILE_SIDE != 0 ||
        sizes[2] * bits != A_WORDS * 32U << is_sparse || !tensor_has_types(a, b, d) || bits == 4 ||
        bits == 64)
        return 0;
    if (a == ELEMENT_B1 &&
        (is_sparse || !take_modifier(decoder, "and") || !take_modifier(decoder, "popc")))
        return 0;
    return (is_sparse ? IS_SPARSE : 0U) | take_flag(decoder, "satfinite", SATURATES) |
           (operand_parts(decoder, 1) > 1 ? A_IN_REGISTERS : 0U) | sizes[1] << COLUMNS_SHIFT |
           (uint32_t)d << D_SHIFT | (uint32_t)a << A_SHIFT | (uint32_t)b << B_SHIFT;
}

// d, a, b-desc{, sp-meta, sp-sel}, scale-d{, imm-scale-a, imm-scale-b{{, imm-trans-a},
// imm-trans-b}}
void decode_wgmma(Decoder *decoder)
{
    take_opcode_words(decoder);
    take_modifier(decoder, "sync");
    take_modifier(decoder, "aligned");
    uint32_t mode = take_form(decoder);
    Fragment d = warp_fragment(mode, ROLE_C);
    if (!mode || operand_parts(decoder, 0) != d.registers)
        return;
    unsigned adds_d = mode & IS_SPARSE ? 5 : 3;
    uint64_t selector = 0;
    if (mode & A_IN_REGISTERS)
        add_constant(decoder, 0, PTX_B64);
    else
        add_source(decoder, 1, PTX_B64);
    add_source(decoder, 2, PTX_B64);
    add_source(decoder, adds_d, PTX_PRED);
    if (mode & IS_SPARSE && operand_literal(decoder, 4, &selector))
        add_source(decoder, 3, PTX_B32);
    else
        add_constant(decoder, 0, PTX_B32);
    for (unsigned part = 0; part < d.registers; part++)
        add_operand(
            decoder,
            (DraftOperand){result_part(decoder, 0, part, fragment_register_type(&d)), ROLE_BOTH});
    for (unsigned part = 0; mode & A_IN_REGISTERS && part < A_REGISTERS; part++)
        add_source_part(decoder, 1, part, PTX_B32);
    emit_for_warpgroup(decoder, multiply,
                       take_constants(decoder, adds_d + 1, mode | (selector & SELECTOR)));
}

HANDLER(commit_group)
{
    (void)instruction;
    async_commit(warp, lanes, ASYNC_WGMMA);
}

// The mode is how many groups may stay pending.
HANDLER(wait_group)
{
    async_wait(warp, lanes, ASYNC_WGMMA, instruction->mode, false);
}

// wgmma.fence does nothing here, but the observers see it pass.
void decode_wgmma_ordering(Decoder *decoder)
{
    take_opcode_words(decoder);
    take_modifier(decoder, "sync");
    take_modifier(decoder, "aligned");
    uint64_t pending;
    if (decoder_op(decoder) == PTX_OP_WGMMA_FENCE)
        emit_for_warpgroup(decoder, NULL, 0);
    else if (decoder_op(decoder) == PTX_OP_WGMMA_COMMIT_GROUP)
        emit_for_warpgroup(decoder, commit_group, 0);
    else if (operand_literal(decoder, 0, &pending))
        emit_for_warpgroup(decoder, wait_group, (uint32_t)MIN_OF(pending, UINT32_MAX));
}

// This device has no end of registers. The lanes only meet, which the observers see.
void decode_setmaxnreg(Decoder *decoder)
{
    uint64_t count;
    take_prefixed(decoder, "");
    if (!operand_literal(decoder, 0, &count))
        return;
    wait_for_warp(decoder);
    finish_instruction(decoder);
}
