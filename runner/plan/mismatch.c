#include "plan/mismatch.h"

#include <inttypes.h>

// Of accesses with the scalars of a struct. Past it, nothing is proved.
enum { MOST_COMPARISONS = 1 << 22 };

static bool is_narrow_real(const ScalarInfo *info)
{
    return info->is_real && info->size < sizeof(float);
}

// Packed numbers, like raw bytes, travel in integers of any size.
static bool is_raw(Scalar scalar)
{
    return scalar == SCALAR_U8 || scalar == SCALAR_E2M1;
}

// The leaf that holds the byte at `offset` of an array of `type`; NULL for padding.
static const Leaf *leaf_at(const Type *type, uint64_t offset)
{
    offset %= type->size;
    size_t low = 0;
    for (size_t high = type->leaf_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(type->leaves[middle].offset <= offset ? &low : &high) = middle;
    }
    const Leaf *leaf = &type->leaves[low];
    return offset - leaf->offset < scalar_info(leaf->scalar)->size ? leaf : NULL;
}

// Signs do not count, as C converts between them without a word.
static Agreement compare_scalars(Scalar given, Scalar declared, bool is_field)
{
    const ScalarInfo *held = scalar_info(given);
    const ScalarInfo *read = scalar_info(declared);
    if (given == declared || is_raw(given))
        return TYPES_AGREE;
    if (read->is_real)
        return TYPES_DIFFER;
    // Kernels often carry narrow floats in integers, and their own float classes wrap one.
    if (is_narrow_real(held) &&
        (held->size == read->size || (is_field && scalar_is_unsigned(declared))))
        return TYPES_UNDECIDED;
    return !held->is_real && held->size == read->size ? TYPES_AGREE : TYPES_DIFFER;
}

static const Field *find_field(const Type *type, const char *name)
{
    enum { MOST_SEARCHED = 256 };
    for (size_t i = 0; i < MIN_OF(type->field_count, MOST_SEARCHED); i++) {
        if (string_equals(type->fields[i].name, name))
            return &type->fields[i];
    }
    return NULL;
}

static bool have_same_shape(const Type *given, const Type *declared, Text *how)
{
    if (given->size != declared->size) {
        text_printf(how, "the spec's has %zu bytes and the kernel's %zu", given->size,
                    declared->size);
        return false;
    }
    for (const Field *field = given->fields; field < given->fields + given->field_count; field++) {
        const Field *own = find_field(declared, field->name);
        if (own && own->offset != field->offset) {
            text_printf(how, "'%s' lies at byte %zu in the spec's and at byte %zu in the kernel's",
                        field->name, field->offset, own->offset);
            return false;
        }
    }
    return true;
}

// A struct that only wraps an array, as `struct Matrix { float4 rows[3]; }` does, may be given as
// that array's elements.
static const Type *unwrap(const Type *declared, const Type *given)
{
    for (const Type *inner = declared; !type_is_builtin(inner) && inner->field_count == 1;) {
        inner = inner->fields[0].type;
        if (inner->size == given->size && !type_is_scalar(inner))
            return inner;
    }
    return declared;
}

// Whether two structs, or two vectors, fall out of step however their bytes are meant: uchar3 for
// uchar4, or a padded struct for a packed one.
static bool drifts(const Type *given, const Type *declared)
{
    return !type_is_scalar(given) && type_is_builtin(given) == type_is_builtin(declared) &&
           (!type_is_builtin(given) || given->leaves[0].scalar == declared->leaves[0].scalar) &&
           given->size % declared->size != 0 && declared->size % given->size != 0;
}

Agreement compare_with_declared(const ArrayType *given_array, const Type *declared, Text *how)
{
    const Type *given = given_array->element;
    declared = unwrap(declared, given);
    Scalar first = declared->leaves[0].scalar;
    bool is_struct = !type_is_scalar(declared);
    // CUDA's fp4 classes are only an integer inside, so their names must tell.
    if (type_is_scalar(given) && scalar_info(given->leaves[0].scalar)->is_real &&
        (type_is_packed(given) ? type_is_builtin(declared) && scalar_info(first)->is_real
                               : string_ends_with(declared->name, "_e2m1")))
        return given == declared ? TYPES_AGREE : TYPES_DIFFER;
    if (given == declared || (type_is_scalar(given) && is_raw(given->leaves[0].scalar)))
        return TYPES_AGREE;
    if (drifts(given, declared) && !have_same_shape(given, declared, how))
        return TYPES_DIFFER;
    // Wide loads of any data are written as uint4 and the like.
    if (type_is_uniform(declared) && !scalar_info(first)->is_real && first != SCALAR_PTR &&
        (first == SCALAR_U8 || (is_struct && (type_is_scalar(given) || type_is_builtin(declared)) &&
                                !(type_is_uniform(given) && given->leaves[0].scalar == first))))
        return TYPES_UNDECIDED;
    // Scalars may be read as vectors, but a float3 read as a float4 drifts by a lane each time.
    if (is_struct && !type_is_scalar(given) && !have_same_shape(given, declared, how))
        return TYPES_DIFFER;

    Agreement agreement = TYPES_AGREE;
    for (size_t start = 0; start < given->size; start += declared->size) {
        for (const Leaf *leaf = declared->leaves; leaf < declared->leaves + declared->leaf_count;
             leaf++) {
            const Leaf *held = leaf_at(given, start + leaf->offset);
            if (leaf->scalar == SCALAR_U8 || (!held && !is_struct))
                continue;
            Agreement one =
                held ? compare_scalars(held->scalar, leaf->scalar, is_struct) : TYPES_DIFFER;
            // A 128-bit integer may be spelt as several narrower ones.
            if (held && scalar_info(leaf->scalar)->size > sizeof(uint64_t) &&
                !scalar_info(held->scalar)->is_real)
                one = TYPES_AGREE;
            if (one == TYPES_DIFFER && !(type_is_uniform(given) && type_is_uniform(declared)))
                text_printf(how, "at byte %zu the spec has %s and the kernel %s",
                            start + leaf->offset,
                            held ? scalar_info(held->scalar)->name : "padding",
                            scalar_info(leaf->scalar)->name);
            if (one == TYPES_DIFFER)
                return one;
            agreement = MAX_OF(agreement, one);
        }
    }
    return agreement;
}

// What one access says of one scalar of the spec's type. Of several, the last one here counts.
typedef enum Testimony {
    SAYS_NOTHING,
    CONTRADICTS,
    ALLOWS, // it could be meant for that type, as a copy could
    CONFIRMS,
} Testimony;

static bool is_integer_use(PtxTyping typing)
{
    return (typing.how & (PTX_AS_INTEGER | PTX_AS_BITS)) == PTX_AS_INTEGER;
}

static Testimony testify(const CodeQuestion *question, const PtxElementUse *access, Scalar scalar)
{
    const ScalarInfo *info = scalar_info(scalar);
    PtxTyping typing = access->typing;
    if (typing.reals & 1U << scalar ||
        (!info->is_real && access->size == info->size && is_integer_use(typing)))
        return CONFIRMS;
    // Dequantising builds narrow floats out of packed bits, but never takes four bytes for one.
    if (scalar == SCALAR_E2M1 && typing.reals & (1U << SCALAR_F32 | 1U << SCALAR_F64) &&
        !(typing.how & PTX_AS_BITS))
        return CONTRADICTS;
    if (is_raw(scalar))
        return ALLOWS;
    if (typing.reals) {
        bool is_narrow = !(typing.reals & (1U << SCALAR_F32 | 1U << SCALAR_F64));
        return is_narrow && scalar_is_unsigned(scalar) ? ALLOWS : CONTRADICTS;
    }
    // A compiler may load just a part of a number, but then the same part of each.
    uint64_t stride = access->offset.stride;
    bool splits = access->size && access->size < info->size && stride >= access->size &&
                  stride % info->size != 0;
    // No trick with a float's bits writes narrower integers over all of it.
    bool counts =
        is_integer_use(typing) && (typing.how & PTX_AS_COUNT || (splits && access->is_write));
    if (access->size && info->is_real && counts && !question->may_be_words)
        return CONTRADICTS;
    if (!info->is_real && !question->may_be_words && is_integer_use(typing) &&
        (splits || access->size > info->size))
        return CONTRADICTS;
    if (access->named_real && access->named_real != 1U << scalar)
        return splits && access->lanes == 1 ? CONTRADICTS : SAYS_NOTHING;
    return splits || !typing.how ? SAYS_NOTHING : ALLOWS;
}

// The access as it falls on one element of the array.
static PtxElementUse within_element(const ArrayType *array, const PtxElementUse *access)
{
    PtxElementUse folded = *access;
    if (shape_count(&array->shape) > 1 || access->offset.stride)
        folded.offset.stride = ptx_offset_divisor(
            (PtxOffset){(int64_t)array->element->size, access->offset.stride, 0});
    return folded;
}

// The strongest testimony on any leaf that the access may fall on, or only on `only`. Sets
// `*accused` to a leaf that it contradicts.
static Testimony testify_of_leaves(const CodeQuestion *question, const PtxElementUse *access,
                                   const Leaf *only, const Leaf **accused)
{
    const Type *type = question->given->element;
    bool is_uniform = type_is_builtin(type);
    PtxElementUse folded = within_element(question->given, access);
    Testimony strongest = SAYS_NOTHING;
    const Leaf *first = only ? only : type->leaves;
    for (const Leaf *leaf = first; leaf < first + (only || is_uniform ? 1 : type->leaf_count);
         leaf++) {
        if (!is_uniform &&
            !ptx_element_reaches(&folded, leaf->offset, scalar_info(leaf->scalar)->size))
            continue;
        Testimony testimony = testify(question, access, leaf->scalar);
        if (testimony == CONTRADICTS && strongest == SAYS_NOTHING)
            *accused = leaf;
        strongest = MAX_OF(strongest, testimony);
    }
    return strongest;
}

// A kernel may read a union, or choose a type at run time. One access that suits the leaf is
// enough.
static bool is_excused(const CodeQuestion *question, const Leaf *leaf)
{
    const Leaf *ignored = NULL;
    for (size_t i = 0; i < question->use->elements.count; i++) {
        if (testify_of_leaves(question, question->use->elements.items[i], leaf, &ignored) >= ALLOWS)
            return true;
    }
    return false;
}

static const char *verb_of(const PtxElementUse *access)
{
    return access->is_write ? "writes" : "reads";
}

static uint64_t place_in(const Type *type, int64_t offset)
{
    int64_t size = (int64_t)type->size;
    return (uint64_t)((offset % size + size) % size);
}

static bool holds_only_bytes(const Type *type)
{
    return type_is_uniform(type) && is_raw(type->leaves[0].scalar);
}

static bool is_computed_with(const PtxElementUse *access)
{
    return access->typing.reals || is_integer_use(access->typing);
}

// A struct may be copied with its padding, but nothing is computed from that.
static bool uses_padding(const CodeQuestion *question, const PtxElementUse *access, Text *how)
{
    const Type *type = question->given->element;
    uint64_t place = place_in(type, access->offset.constant);
    bool is_typed = is_computed_with(access);
    bool wants_more_alignment = question->alignment > type->alignment;
    // The top half of a word may be shifted down during a copy too.
    bool uses_top_half = access->typing.how & PTX_AS_TOP_HALF && wants_more_alignment;
    if (access->offset.stride % type->size != 0 || !(is_typed || uses_top_half))
        return false;
    uint64_t start = place + (is_typed ? 0 : access->size / 2);
    for (uint64_t byte = start; byte < place + access->size; byte++) {
        if (leaf_at(type, byte))
            return false;
    }
    text_printf(how, "%s bytes %" PRIu64 " to %" PRIu64 ", which are padding in %s",
                verb_of(access), start, place + access->size - 1, type->name);
    if (wants_more_alignment)
        text_printf(how, ", and wants an alignment of %zu where %s has %zu", question->alignment,
                    type->name, type->alignment);
    return true;
}

// Whether the step from one index to the next shows that the kernel's elements have another size.
static bool has_other_stride(const CodeQuestion *question, const PtxElementUse *access, Text *how)
{
    const Type *type = question->given->element;
    uint64_t stride = access->offset.stride;
    bool has_one_index = stride == access->offset.largest_stride && stride >= access->size;
    // A pitch that is given at run time looks like a step of one byte, or of one field.
    bool may_be_pitch = stride == access->size && (stride == 1 || access->offset.constant != 0);
    if (!is_computed_with(access) || !has_one_index || may_be_pitch || stride % type->size == 0 ||
        shape_count(&question->given->shape) < 2)
        return false;
    // A step of up to half the element may be one along an array inside it. It must then fall on
    // the same kind of field each time.
    if (stride <= type->size / 2) {
        uint64_t place = place_in(type, access->offset.constant);
        const Leaf *first = leaf_at(type, place);
        const Leaf *next = leaf_at(type, place + stride);
        if (!first || testify(question, access, first->scalar) != CONFIRMS ||
            (next && testify(question, access, next->scalar) >= ALLOWS &&
             (next->scalar == first->scalar || is_raw(next->scalar) || stride == access->size)))
            return false;
    }
    text_printf(how, "%s one %s every %" PRIu64 " bytes, and %s has %zu", verb_of(access),
                ptx_element_type(access)->name, stride, type->name, type->size);
    return true;
}

CodeEvidence compare_with_code(CodeQuestion question, Text *how)
{
    const Type *type = question.given->element;
    const PtxMemoryUse *use = question.use;
    bool is_uniform = type_is_builtin(type);
    size_t leaves = is_uniform ? 1 : type->leaf_count;
    bool has_layout = !type_is_scalar(type) && !holds_only_bytes(type);
    CodeEvidence evidence = {0};
    size_t work = 0;
    for (size_t i = 0; i < use->elements.count && (work += leaves) < MOST_COMPARISONS; i++) {
        const PtxElementUse *access = use->elements.items[i];
        const Leaf *leaf = NULL;
        Testimony testimony = testify_of_leaves(&question, access, NULL, &leaf);
        evidence.confirms |= testimony == CONFIRMS;
        if (access->is_vague || use->escapes || (!type_is_scalar(type) && !access->size))
            continue;
        if (has_layout &&
            (uses_padding(&question, access, how) || has_other_stride(&question, access, how)))
            return (CodeEvidence){.against = access};
        if (testimony != CONTRADICTS || (work += use->elements.count, is_excused(&question, leaf)))
            continue;
        const Type *wanted = ptx_element_type(access);
        if (is_uniform)
            text_printf(how, "%s it as %s", verb_of(access), wanted->name);
        else
            text_printf(how, "%s its %s field '%s' as %s", verb_of(access),
                        scalar_info(leaf->scalar)->name, leaf->path + 1, wanted->name);
        return (CodeEvidence){.against = access, .wanted = is_uniform ? wanted : NULL};
    }
    return evidence;
}
