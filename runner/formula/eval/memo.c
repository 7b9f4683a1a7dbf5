#include "formula/eval/memo.h"

#include <string.h>

enum { FREE_BYTES = 4 << 20, MOST_BYTES = 64 << 20, MOST_BYTES_PER_RESULT = 32 };

// The sums of columns are all needed again for each row, so forgetting would make their cost
// quadratic. They fill their pages, and their terms are about as many as the array's elements.
// Results of another pattern are mostly needed only while they are recent.
static bool is_worth_keeping(const Memo *memo)
{
    size_t bytes = memo->arena.total;
    return bytes <= FREE_BYTES ||
           (bytes <= MOST_BYTES && bytes <= MOST_BYTES_PER_RESULT * memo->results &&
            memo->terms / 2 <= memo->keys->data_size);
}

void memo_forget(Memo *memo)
{
    arena_free(&memo->arena);
    *memo = (Memo){.keys = memo->keys, .next = memo->next};
}

Memo *memo_open(Evaluator *evaluator, const SumKeys *keys)
{
    Memo *memo = map_get_slice(&evaluator->memos_by_id, (const char *)&keys->id, sizeof keys->id);
    if (!memo) {
        Arena *arena = &evaluator->arena;
        memo = ARENA_NEW(arena, Memo);
        *memo = (Memo){.keys = arena_copy(arena, keys, sizeof *keys), .next = evaluator->memos};
        evaluator->memos = memo;
        map_put_slice(&evaluator->memos_by_id, arena, (const char *)&memo->keys->id,
                      sizeof keys->id, memo);
    }
    if (!is_worth_keeping(memo))
        memo_forget(memo);
    return memo;
}

static MemoPage *find_page(Memo *memo, const Integer *name, size_t size)
{
    MemoPage *page = map_get_slice(&memo->pages, (const char *)name, size);
    if (!page) {
        page = ARENA_NEW(&memo->arena, MemoPage);
        map_put_slice(&memo->pages, &memo->arena, arena_copy(&memo->arena, name, size), size, page);
    }
    return page;
}

size_t memo_claim(Memo *memo, Lanes *const *keys, const uint8_t *mask, size_t count,
                  MemoCell *cells, uint8_t *is_new)
{
    size_t key_count = memo->keys->count;
    Integer name[MAX_SUM_KEYS] = {0};
    MemoPage *page = NULL;
    size_t claimed = 0;
    memset(is_new, 0, count);
    for (size_t k = 0; k < count; k++) {
        if (mask && !mask[k])
            continue;
        uint32_t index = 0;
        for (size_t i = 0; i < key_count; i++) {
            Integer key = lanes_integer(keys[i], k);
            index = i + 1 == key_count ? (uint32_t)key % MEMO_PAGE_SIZE : 0;
            if (name[i] != key - index)
                page = NULL;
            name[i] = key - index;
        }
        if (!page)
            page = find_page(memo, name, key_count * sizeof *name);
        cells[k] = (MemoCell){page, index};
        is_new[k] = !(page->claimed >> index & 1);
        page->claimed |= 1U << index;
        claimed += is_new[k];
    }
    memo->results += claimed;
    return claimed;
}
