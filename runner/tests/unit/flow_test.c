// The order of basic blocks, on random control flow.
#include "cpu/decode/flow.h"

#include "base/text.h"
#include "support.h"

enum { MOST_BLOCKS = 24, ROUNDS = 3000 };

// Block n is one statement: a guarded jump to targets[n], or an unguarded one.
typedef struct Sample {
    unsigned count;
    unsigned targets[MOST_BLOCKS];
    bool falls[MOST_BLOCKS];
    Text text;
    PtxModule module;
    PtxBody body;
    Arena arena;
    Flow flow;
} Sample;

static void order_sample(Sample *sample)
{
    text_add(&sample->text, ".version 8.0\n.target sm_90\n.entry k() { .reg .pred p;\n");
    for (unsigned i = 0; i < sample->count; i++)
        text_printf(&sample->text, "B%u: %s bra B%u;\n", i, sample->falls[i] ? "@p" : "",
                    sample->targets[i]);
    text_printf(&sample->text, "B%u:\n}\n", sample->count);
    Error error;
    assert_true(ptx_module_parse("k.ptx", sample->text.bytes, sample->text.length, &sample->module,
                                 &error));
    assert_true(
        ptx_body_parse(&sample->module, sample->module.functions.items[0], &sample->body, &error));
    assert_true(flow_order(&sample->body, &sample->arena, &sample->flow, &error));
}

static void free_sample(Sample *sample)
{
    arena_free(&sample->arena);
    ptx_body_free(&sample->body);
    ptx_module_free(&sample->module);
    text_free(&sample->text);
}

static Sample random_sample(uint64_t *seed, bool only_forward)
{
    Sample sample = {.count = 1 + (unsigned)(next_random(seed) % MOST_BLOCKS)};
    for (unsigned i = 0; i < sample.count; i++) {
        unsigned least = only_forward ? i + 1 : 0;
        sample.targets[i] = least + (unsigned)(next_random(seed) % (sample.count + 1 - least));
        sample.falls[i] = next_random(seed) % 4 != 0;
    }
    return sample;
}

static bool is_latch(const BasicBlock *block)
{
    return block->first == block->end && block->successors[0] != NO_BLOCK;
}

// The statement at which an edge arrives.
static uint32_t destination(const Flow *flow, uint32_t position)
{
    assert_in_range(position, 0, flow->count - 1);
    if (is_latch(&flow->blocks[position]))
        position = flow->blocks[position].successors[0];
    return flow->blocks[position].first;
}

TEST(every_edge_keeps_its_destination)
{
    uint64_t seed = 1;
    for (unsigned round = 0; round < ROUNDS; round++) {
        Sample sample = random_sample(&seed, false);
        order_sample(&sample);
        const Flow *flow = &sample.flow;
        assert_int_equal(flow->blocks[0].first, 0);
        bool is_listed[MOST_BLOCKS] = {0};
        for (uint32_t i = 0; i < flow->count; i++) {
            const BasicBlock *block = &flow->blocks[i];
            if (block->first == block->end)
                continue;
            assert_false(is_listed[block->first]);
            is_listed[block->first] = true;
            assert_int_equal(destination(flow, block->successors[1]), sample.targets[block->first]);
            if (sample.falls[block->first])
                assert_int_equal(destination(flow, block->successors[0]), block->end);
            else
                assert_int_equal(block->successors[0], NO_BLOCK);
        }
        free_sample(&sample);
    }
}

TEST(without_loops_every_edge_leads_forward)
{
    uint64_t seed = 2;
    for (unsigned round = 0; round < ROUNDS; round++) {
        Sample sample = random_sample(&seed, true);
        order_sample(&sample);
        for (uint32_t i = 0; i < sample.flow.count; i++) {
            for (uint32_t k = 0; k < sample.flow.blocks[i].successor_count; k++)
                assert_true(sample.flow.blocks[i].successors[k] > i);
        }
        free_sample(&sample);
    }
}

TEST(a_cold_block_moves_into_its_loop)
{
    // 0 heads a loop whose cold block 3 lies behind the loop's exit, 2.
    Sample sample = {.count = 4, .targets = {3, 0, 4, 1}, .falls = {true, true, false, false}};
    order_sample(&sample);
    uint32_t order[5], count = 0;
    for (uint32_t i = 0; i < sample.flow.count; i++) {
        if (!is_latch(&sample.flow.blocks[i]) && count < 5)
            order[count++] = sample.flow.blocks[i].first;
    }
    assert_int_equal(count, 5);
    assert_memory_equal(order, ((uint32_t[]){0, 3, 1, 2, 4}), sizeof order);
    free_sample(&sample);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_edge_keeps_its_destination),
        cmocka_unit_test(without_loops_every_edge_leads_forward),
        cmocka_unit_test(a_cold_block_moves_into_its_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
