#include "commands/capture/draft.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_NAME = 48,
    MOST_TABLE_ENTRIES = 4096,
    LARGEST_STRUCT_BUFFER = 256,
    LARGEST_STRUCT_SYMBOL = 4096,
};

static const char *const RESERVED[] = {"i",   "i0",  "i1",   "i2",    "i3",   "i4",    "i5",
                                       "i6",  "i7",  "null", "undef", "true", "false", "pi",
                                       "inf", "nan", "seed", "file",  "bits", "old",   "golden"};

// In lower case, since names become those of files, and some file systems ignore case.
static bool claim_name(SpecDraft *draft, const char *name)
{
    char *key = arena_string(draft->arena, name);
    for (char *c = key; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    if (map_get(&draft->names, key))
        return false;
    map_put(&draft->names, draft->arena, key, key);
    return true;
}

const char *spec_draft_name(SpecDraft *draft, const char *wanted)
{
    char *stem = arena_printf(draft->arena, "%s%.*s", isalpha((unsigned char)*wanted) ? "" : "v",
                              LONGEST_NAME, wanted);
    for (char *c = stem; *c; c++)
        *c = (char)(is_word_char(*c) ? *c : '_');
    if (!type_find_builtin(stem) && claim_name(draft, stem))
        return stem;
    // Many areas may want one name, so the count goes on from where it was.
    const char *counter_key = arena_printf(draft->arena, "%s#", stem);
    unsigned *counter = map_get(&draft->names, counter_key);
    if (!counter) {
        counter = arena_copy(draft->arena, &(unsigned){1}, sizeof *counter);
        map_put(&draft->names, draft->arena, counter_key, counter);
    }
    const char *name = NULL;
    do {
        name = arena_printf(draft->arena, "%s_%u", stem, ++*counter);
    } while (!claim_name(draft, name));
    return name;
}

void spec_draft_add_file(SpecDraft *draft, const char *name, const Blob *blob)
{
    draft->has_failed |= !blob;
    *LIST_ADD(draft->arena, &draft->files) = (CaseFile){name, blob};
}

unsigned char *spec_draft_read(SpecDraft *draft, const Blob *blob)
{
    unsigned char *bytes = blob_read(blob, draft->error);
    draft->has_failed |= !bytes;
    return bytes;
}

typedef struct WordCounts {
    size_t pointers;
    size_t numbers;   // other than 0
    bool *is_pointer; // NULL for a large area
} WordCounts;

static void count_words(SpecDraft *draft, const Blob *blob, WordCounts *counts)
{
    unsigned char *bytes = blob ? spec_draft_read(draft, blob) : NULL;
    for (size_t i = 0; bytes && i < blob->size / POINTER_SIZE; i++) {
        uint64_t word = 0;
        memcpy(&word, bytes + i * POINTER_SIZE, sizeof word);
        bool is_pointer = word_target(draft->dump, word) != NULL;
        counts->pointers += is_pointer;
        counts->numbers += word && !is_pointer;
        if (is_pointer && counts->is_pointer)
            counts->is_pointer[i] = true;
    }
    free(bytes);
}

static Scalar choose_scalar(const SpecDraft *draft, const Area *area)
{
    const Type *declared = area->symbol ? area->symbol->type : NULL;
    const Type *element = draft->is_raw ? NULL : area->element;
    // PTX does not tell an int from an unsigned, and small negative numbers are the commoner.
    if (declared && declared == type_of_scalar(SCALAR_U32))
        return SCALAR_I32;
    element = declared ? declared : element;
    return element && area->size % element->size == 0 ? element->leaves[0].scalar : SCALAR_U8;
}

static void choose_form(SpecDraft *draft, AreaDraft *own)
{
    const Area *area = own->area;
    size_t words = area->size / POINTER_SIZE;
    bool is_whole = area->size % POINTER_SIZE == 0;
    bool is_small = area->size <= (area->symbol ? LARGEST_STRUCT_SYMBOL : LARGEST_STRUCT_BUFFER);
    WordCounts counts = {.is_pointer = is_small ? ARENA_ARRAY(draft->arena, bool, words) : NULL};
    if (area->holds_pointers && !(draft->readings & DOUBT_NUMBER) && (is_whole || !area->symbol)) {
        count_words(draft, area->before, &counts);
        count_words(draft, area_has_changed(area) ? area->after : NULL, &counts);
    }
    own->is_pointer = counts.is_pointer;
    draft->doubts |= counts.pointers ? DOUBT_NUMBER : 0;
    if (counts.pointers == 0)
        own->form = FORM_ARRAY;
    else if (is_whole && counts.numbers == 0 && words <= MOST_TABLE_ENTRIES)
        own->form = FORM_TABLE;
    else
        own->form = is_whole && is_small ? FORM_STRUCT : FORM_WORDS;
    static const Scalar SCALARS[] = {
        [FORM_TABLE] = SCALAR_PTR, [FORM_STRUCT] = SCALAR_U8, [FORM_WORDS] = SCALAR_U64};
    own->scalar = own->form == FORM_ARRAY ? choose_scalar(draft, area) : SCALARS[own->form];
}

static bool retype(AreaDraft *own, AreaForm form, Scalar scalar)
{
    bool is_new = own->form != form || own->scalar != scalar;
    own->form = form;
    own->scalar = scalar;
    return is_new;
}

static bool is_aligned_to(const Transfer *transfer, const AreaDraft *to, const AreaDraft *from,
                          unsigned size)
{
    uint64_t bits = (transfer->to - to->area->address) | transfer->width | transfer->to_pitch;
    if (from != to)
        bits |= (transfer->from - from->area->address) | transfer->from_pitch;
    return bits % size == 0;
}

// A [set] copies whole elements of one type. A memset can fill part of a u64 by masks, but a copy
// of pointers has to go by words. Returns whether a type has changed.
static bool fit_transfer(SpecDraft *draft, const StepRecord *record, bool is_first_round)
{
    const Transfer *transfer = &record->transfer;
    AreaDraft *to = &draft->areas[dump_locate(draft->dump, transfer->to)->index];
    AreaDraft *from = record->kind == STEP_MEMCPY
                          ? &draft->areas[dump_locate(draft->dump, transfer->from)->index]
                          : to;
    AreaForm form = to->form == FORM_ARRAY && from->form == FORM_ARRAY ? FORM_ARRAY : FORM_WORDS;
    const AreaDraft *typed = to->scalar == SCALAR_U8 && is_first_round ? from : to;
    const AreaDraft *other = typed == to ? from : to;
    Scalar scalar = typed->scalar;
    unsigned size = scalar_info(scalar)->size;
    bool agrees = other->scalar == scalar ||
                  (other->scalar == SCALAR_U8 && is_first_round && other->area->size % size == 0);
    if (form == FORM_WORDS)
        scalar = SCALAR_U64;
    else if (!agrees || !is_aligned_to(transfer, to, from, size) ||
             (from == to && record->kind == STEP_MEMCPY &&
              (transfer->from - transfer->to) % size) ||
             (record->kind == STEP_MEMSET && size < sizeof transfer->pattern &&
              transfer->pattern != (transfer->pattern & UINT8_MAX) * 0x01010101U))
        scalar = SCALAR_U8;
    bool has_changed = retype(to, form, scalar);
    return retype(from, form, scalar) || has_changed;
}

static void fit_transfers(SpecDraft *draft)
{
    const Dump *dump = draft->dump;
    bool has_changed = true;
    for (unsigned round = 0; has_changed; round++) {
        has_changed = false;
        for (size_t i = 0; i < dump->offer.step_count; i++) {
            const StepRecord *record = &dump->steps[i].offered.record;
            if ((record->kind == STEP_MEMSET || record->kind == STEP_MEMCPY) &&
                record->transfer.width)
                has_changed |= fit_transfer(draft, record, round == 0);
        }
    }
}

static void name_modules(SpecDraft *draft)
{
    size_t count = draft->dump->modules.count;
    draft->module_names = ARENA_ARRAY(draft->arena, const char *, count);
    for (size_t i = 0; count > 1 && i < count; i++)
        draft->module_names[i] =
            spec_draft_name(draft, arena_printf(draft->arena, "module%zu", i + 1));
}

static void name_symbol(SpecDraft *draft, AreaDraft *own)
{
    const Symbol *symbol = own->area->symbol;
    const Program *program = draft->dump->modules.items[own->area->module]->program;
    const char *module = draft->module_names[own->area->module];
    bool is_plain = program_find_symbol(program, symbol->source_name, draft->error) == symbol;
    for (const char *c = symbol->source_name; *c; c++)
        is_plain &= is_word_char(*c) || *c == ':';
    own->key = is_plain ? symbol->source_name : symbol->name;
    own->name = module ? arena_printf(draft->arena, "%s::%s", module, own->key) : own->key;
    own->file_stem = spec_draft_name(draft, own->key);
    claim_name(draft, own->key);
}

void spec_draft_start(SpecDraft *draft)
{
    const Areas *areas = &draft->dump->areas;
    for (size_t i = 0; i < COUNT_OF(RESERVED); i++)
        claim_name(draft, RESERVED[i]);
    name_modules(draft);
    draft->areas = ARENA_ARRAY(draft->arena, AreaDraft, areas->count);
    for (size_t i = 0; i < areas->count; i++) {
        draft->areas[i].area = areas->items[i];
        if (areas->items[i]->symbol)
            name_symbol(draft, &draft->areas[i]);
    }
    for (AreaDraft *own = draft->areas; own < draft->areas + areas->count; own++) {
        if (!own->area->symbol)
            own->name = own->key = own->file_stem = spec_draft_name(draft, own->area->wanted_name);
        choose_form(draft, own);
    }
    fit_transfers(draft);
}

void spec_draft_free(SpecDraft *draft)
{
    text_free(&draft->types);
    text_free(&draft->helpers);
}
