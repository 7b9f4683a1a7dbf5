// The video instructions, which work on selected bytes and half-words. Their options are too many
// for the mode, so they come in a constant, the last operand.
//
// An sm_90 has none of the scalar ones, and ptxas puts other instructions in their place. With
// .sat, .min, .max and a selector on the result, those depart from the ISA's text. This follows the
// GPU.
#include <string.h>

#include "cpu/ops/arithmetic/lanewise.h"

enum { ADD, MIN, MAX, SUB, ABSDIFF, AVRG, SHL, SHR, SET, MAD, NO_OPERATION };

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

typedef struct Video {
    // Of a scalar instruction: 0 for the word, 4 + n for .bn, 8 + n for .hn. Of a SIMD one: the
    // digits of the selector, and for d a mask.
    uint16_t a_part, b_part;
    uint8_t d_part;
    unsigned operation : 4;
    unsigned secondary : 4; // with c: ADD, MIN, MAX or NO_OPERATION
    uint8_t variant;        // vset: the orders that pass; shifts: 1 for .wrap; vmad: its shift
    uint8_t flags;
} Video;

_Static_assert(sizeof(Video) == sizeof(uint64_t), "it travels as one constant");

enum {
    D_SIGNED = 1,
    A_SIGNED = 2,
    B_SIGNED = 4,
    SATURATES = 8,
    NEGATES_PRODUCT = 16,
    NEGATES_C = 32,
    PLUS_ONE = 64,
};

enum { BYTE_PARTS = 4, HALF_PARTS = 8 };

REINTERPRET(video_bits, uint64_t, Video)
REINTERPRET(video_of, Video, uint64_t)

static int64_t apply(const Video *video, int64_t a, int64_t b)
{
    unsigned count = (unsigned)(video->variant ? b & 31 : MIN_OF(b, 32)) & 63;
    switch (video->operation) {
    case ADD:
        return a + b;
    case MIN:
        return MIN_OF(a, b);
    case MAX:
        return MAX_OF(a, b);
    case SUB:
        return a - b;
    case ABSDIFF:
        return a > b ? a - b : b - a;
    case AVRG:
        return (a + b + (a + b >= 0)) >> 1;
    case SHL:
        return (int64_t)((uint64_t)a << count);
    case SHR:
        return a >> count;
    default:
        return (video->variant & (a < b ? LESS : a == b ? EQUAL : GREATER)) != 0;
    }
}

static unsigned part_bits(unsigned part)
{
    return part == 0 ? 32 : part < HALF_PARTS ? 8 : 16;
}

static int64_t read_part(uint64_t word, unsigned part, bool is_signed)
{
    return (int64_t)extend(word >> part % 4 * part_bits(part), part_bits(part), is_signed);
}

static uint64_t insert(uint64_t word, int64_t value, unsigned bits, unsigned index)
{
    uint64_t field = low_bits(bits) << index * bits;
    return (word & ~field) | ((uint64_t)value << index * bits & field);
}

// The factors and c count as signed 32-bit numbers, whatever their types.
static uint64_t multiply_add(const Video *video, int64_t a, int64_t b, uint64_t c)
{
    bool is_signed = video->flags & (A_SIGNED | B_SIGNED | NEGATES_PRODUCT | NEGATES_C);
    int64_t product = (int64_t)(int32_t)a * (int32_t)b;
    int64_t addend = (int32_t)c;
    int64_t sum = (video->flags & NEGATES_PRODUCT ? -product : product) +
                  (video->flags & NEGATES_C ? -addend : addend) + !!(video->flags & PLUS_ONE);
    sum = is_signed ? sum >> video->variant : (int64_t)((uint64_t)sum >> video->variant);
    return (uint64_t)(video->flags & SATURATES ? clamp_to_bits(sum, 32, is_signed) : sum);
}

static int64_t saturate(const Video *video, int64_t value)
{
    bool is_signed = video->flags & D_SIGNED;
    // A shift keeps 34 bits, and saturates to a word whatever the selector.
    if (video->operation == SHL || video->operation == SHR)
        return clamp_to_bits((int64_t)extend((uint64_t)value, 34, true), 32, is_signed);
    // To a byte or half-word, a negative value becomes the largest.
    if (video->d_part)
        return clamp_to_bits(value < 0 ? INT64_MAX : value, part_bits(video->d_part), is_signed);
    // An unsigned word has no upper limit.
    return is_signed ? clamp_to_bits(value, 32, true) : MAX_OF(value, 0);
}

// .min or .max. A sum, and a saturated shift, are first cut to a signed word.
static uint64_t select_extremum(const Video *video, int64_t value, uint64_t c)
{
    bool shifts = video->operation == SHL || video->operation == SHR;
    if (video->operation == ADD || video->operation == SUB || (shifts && video->flags & SATURATES))
        value = (int32_t)value;
    bool is_signed = video->flags & (video->operation == SET ? A_SIGNED : D_SIGNED);
    bool is_less = is_signed ? value < (int32_t)c : (uint64_t)value < c;
    return is_less == (video->secondary == MIN) ? (uint64_t)value : c;
}

static uint64_t scalar_result(const Video *video, uint64_t a, uint64_t b, uint64_t c)
{
    int64_t x = read_part(a, video->a_part, video->flags & A_SIGNED);
    int64_t y = read_part(b, video->b_part, video->flags & B_SIGNED);
    if (video->operation == MAD)
        return multiply_add(video, x, y, c);
    int64_t value = apply(video, x, y);
    if (video->flags & SATURATES)
        value = saturate(video, value);
    // .h1 takes the result's upper half, where the ISA has its lower.
    if (video->d_part)
        return insert(c, video->d_part == HALF_PARTS + 1 ? value >> 16 : value,
                      part_bits(video->d_part), video->d_part % 4);
    if (video->secondary == MIN || video->secondary == MAX)
        return select_extremum(video, value, c);
    return (uint64_t)value + c;
}

static uint64_t simd_result(const Video *video, unsigned bits, uint64_t pair, uint64_t c)
{
    for (unsigned i = 0; i < 32 / bits; i++) {
        if (!(video->d_part >> i & 1))
            continue;
        uint64_t x = pair >> (video->a_part >> 4 * i & 7) * bits;
        uint64_t y = pair >> (video->b_part >> 4 * i & 7) * bits;
        int64_t value = apply(video, (int64_t)extend(x, bits, video->flags & A_SIGNED),
                              (int64_t)extend(y, bits, video->flags & B_SIGNED));
        if (video->flags & SATURATES)
            value = clamp_to_bits(value, bits, video->flags & D_SIGNED);
        c = video->secondary == ADD ? c + (uint64_t)value : insert(c, value, bits, i);
    }
    return c;
}

// The mode is the bits of a SIMD element, or 0.
HANDLER(run_video)
{
    const LaneU32 *a = OPERAND(1), *b = OPERAND(2), *c = OPERAND(3);
    const LaneU64 *options = OPERAND(4);
    LaneU32 *d = OPERAND(0);
    unsigned bits = instruction->mode;
    FOR_EACH_LANE (lane, lanes) {
        Video video = video_of(options[lane]);
        uint64_t pair = (uint64_t)b[lane] << 32 | a[lane];
        d[lane] = (uint32_t)(bits ? simd_result(&video, bits, pair, c[lane])
                                  : scalar_result(&video, a[lane], b[lane], c[lane]));
    }
}

// `count` digits below `limit` after the letter, as a hexadecimal number; or -1.
static int parse_digits(const char *selector, char letter, size_t count, int limit)
{
    if (selector[0] != letter || strlen(selector + 1) != count)
        return -1;
    int value = 0;
    for (const char *digit = selector + 1; *digit; digit++) {
        if (*digit < '0' || *digit >= '0' + limit)
            return -1;
        value = value << 4 | (*digit - '0');
    }
    return value;
}

// What Video holds for operand `index`, or -1 if the selector is malformed.
static int parse_part(const char *selector, unsigned bits, unsigned index)
{
    if (bits == 0) {
        if (!selector)
            return 0;
        bool is_byte = selector[0] == 'b';
        int number = parse_digits(selector, is_byte ? 'b' : 'h', 1, is_byte ? 4 : 2);
        return number < 0 ? -1 : number + (is_byte ? BYTE_PARTS : HALF_PARTS);
    }
    static const int DEFAULTS[2][3] = {{0xF, 0x3210, 0x7654}, {0x3, 0x10, 0x32}};
    if (!selector)
        return DEFAULTS[bits == 16][index];
    char letter = bits == 8 ? 'b' : 'h';
    int elements = 32 / (int)bits;
    if (index > 0)
        return parse_digits(selector, letter, (size_t)elements, 2 * elements);
    size_t count = strnlen(selector + 1, 4);
    int digits = parse_digits(selector, letter, count, elements);
    int mask = 0;
    for (size_t i = 0; digits >= 0 && i < count; i++)
        mask |= 1 << (digits >> 4 * i & 3);
    return mask ? mask : -1;
}

static bool take_parts(Decoder *decoder, unsigned bits, Video *video)
{
    int parts[3];
    for (unsigned index = 0; index < 3; index++) {
        parts[index] = parse_part(take_selector(decoder, index), bits, index);
        if (parts[index] < 0) {
            reject_invalid(decoder, "operand %u has a selector that it cannot have", index + 1);
            return false;
        }
    }
    video->d_part = (uint8_t)parts[0];
    video->a_part = (uint16_t)parts[1];
    video->b_part = (uint16_t)parts[2];
    return true;
}

static bool take_types(Decoder *decoder, Video *video)
{
    for (unsigned flag = video->operation == SET ? A_SIGNED : D_SIGNED; flag <= B_SIGNED;
         flag *= 2) {
        int is_signed = take_choice(decoder, "u32 s32");
        if (is_signed < 0)
            return false;
        video->flags |= (uint8_t)(is_signed ? flag : 0);
    }
    return true;
}

static bool take_variant(Decoder *decoder, Video *video)
{
    static const uint8_t ORDERS[] = {EQUAL,        LESS | GREATER, LESS,
                                     LESS | EQUAL, GREATER,        GREATER | EQUAL};
    int choice = 0;
    if (video->operation == SET) {
        choice = take_choice(decoder, "eq ne lt le gt ge");
        video->variant = ORDERS[MAX_OF(choice, 0)];
    } else if (video->operation == SHL || video->operation == SHR) {
        choice = take_choice(decoder, "clamp wrap");
        video->variant = choice == 1;
    } else if (video->operation == MAD) {
        video->variant = take_modifier(decoder, "shr7") ? 7 : take_modifier(decoder, "shr15") * 15;
        video->flags |= take_modifier(decoder, "po") ? PLUS_ONE : 0;
        video->flags |= take_minus(decoder, 1) != take_minus(decoder, 2) ? NEGATES_PRODUCT : 0;
        video->flags |= take_minus(decoder, 3) ? NEGATES_C : 0;
    }
    return choice >= 0;
}

void decode_video(Decoder *decoder)
{
    // The operation, and the bits of a SIMD element.
    static const uint8_t ROWS[PTX_OP_COUNT][2] = {
#define SIMD(name) [PTX_OP_V##name##2] = {name, 16}, [PTX_OP_V##name##4] = {name, 8}
#define WORD(name) [PTX_OP_V##name] = {name, 0}
        WORD(ADD), WORD(MIN),     WORD(MAX), WORD(SUB),  WORD(ABSDIFF), WORD(SET),
        WORD(SHL), WORD(SHR),     WORD(MAD), SIMD(ADD),  SIMD(MIN),     SIMD(MAX),
        SIMD(SUB), SIMD(ABSDIFF), SIMD(SET), SIMD(AVRG),
#undef SIMD
#undef WORD
    };
    unsigned bits = ROWS[decoder_op(decoder)][1];
    int secondary = take_choice(decoder, bits ? "add" : "add min max");
    Video video = {.operation = ROWS[decoder_op(decoder)][0] & 15U,
                   .secondary = (unsigned)(secondary < 0 ? NO_OPERATION : secondary) & 15U,
                   .flags = take_modifier(decoder, "sat") ? SATURATES : 0};
    if (!take_types(decoder, &video) || !take_variant(decoder, &video) ||
        !take_parts(decoder, bits, &video))
        return;

    add_result(decoder, 0, PTX_B32);
    add_source(decoder, 1, PTX_B32);
    add_source(decoder, 2, PTX_B32);
    if (bits || secondary >= 0 || video.d_part || video.operation == MAD)
        add_source(decoder, 3, PTX_B32);
    else
        add_constant(decoder, 0, PTX_B32);
    add_constant(decoder, video_bits(video), PTX_B64);
    emit(decoder, run_video, bits);
}
