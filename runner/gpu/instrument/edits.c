#include "gpu/instrument/edits.h"

#include <stdlib.h>

typedef struct Edit {
    PtxSpan span;
    size_t from; // in `pending`
    size_t to;
} Edit;

void edits_replace(Edits *edits, PtxSpan span)
{
    if (edits->pending.length > edits->placed)
        *LIST_ADD(&edits->arena, &edits->list) = (Edit){span, edits->placed, edits->pending.length};
    edits->placed = edits->pending.length;
}

void edits_insert(Edits *edits, uint32_t at)
{
    edits_replace(edits, (PtxSpan){at, at});
}

static int compare_edits(const void *left, const void *right)
{
    const Edit *a = left;
    const Edit *b = right;
    if (a->span.start != b->span.start)
        return a->span.start < b->span.start ? -1 : 1;
    return (a->from > b->from) - (a->from < b->from);
}

char *edits_apply(Edits *edits, const char *text, size_t *size, Arena *arena)
{
    if (edits->list.count > 0)
        qsort(edits->list.items, edits->list.count, sizeof(Edit), compare_edits);
    Text out = {0};
    size_t copied = 0;
    for (size_t i = 0; i < edits->list.count; i++) {
        const Edit *edit = &edits->list.items[i];
        if (edit->span.start > copied)
            text_append(&out, text + copied, edit->span.start - copied);
        text_append(&out, edits->pending.bytes + edit->from, edit->to - edit->from);
        copied = MAX_OF(copied, edit->span.end);
    }
    text_append(&out, text + copied, *size - copied);
    *size = out.length;
    text_free(&edits->pending);
    arena_free(&edits->arena);
    *edits = (Edits){0};
    return text_finish(&out, arena);
}
