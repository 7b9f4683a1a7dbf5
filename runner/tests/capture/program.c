// Usage: program kernels.ptx SCENE...
//
// A CUDA program on the stand-in driver, which plays the scenes that it is given.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "tests/capture/standin.h"

static struct {
    unsigned x;
} threadIdx; // NOLINT(readability-identifier-naming): CUDA's name

#include "tests/capture/kernels.cu" // NOLINT(bugprone-suspicious-include)

#define PARAM(Type, index) (*(Type *)params[index])
#define FUNCTION(name, arguments, ...)                                                             \
    static void run_##name(void **params, unsigned threads)                                        \
    {                                                                                              \
        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)                                \
            name arguments;                                                                        \
    }                                                                                              \
    static struct CUfunc_st name##_function = {#name, {__VA_ARGS__}, run_##name, CUDA_SUCCESS};
#define LAUNCH(name, threads, ...)                                                                 \
    standin_launch(&name##_function, threads, (void *[]){__VA_ARGS__})

FUNCTION(scale, (PARAM(float *, 0), PARAM(float *, 1), PARAM(float, 2)), 8, 8, 4)
FUNCTION(by_struct, (PARAM(View, 0)), sizeof(View))
FUNCTION(by_table, (PARAM(float **, 0), PARAM(float *, 1)), 8, 8)
FUNCTION(by_symbol, (PARAM(float *, 0)), 8)
FUNCTION(by_range, (PARAM(float *, 0), PARAM(float *, 1)), 8, 8)
FUNCTION(walk, (PARAM(Node *, 0), PARAM(int *, 1)), 8, 8)
FUNCTION(collide, (PARAM(int *, 0)), 8)
FUNCTION(store, (PARAM(int *, 0), PARAM(long, 1)), 8, 8)
FUNCTION(digits, (PARAM(unsigned long *, 0), PARAM(int *, 1)), 8, 8)
FUNCTION(total, (PARAM(float *, 0), PARAM(float *, 1)), 8, 8)
FUNCTION(stamp, (PARAM(int *, 0), PARAM(unsigned long *, 1)), 8, 8)
FUNCTION(copy_range, (PARAM(float *, 0), PARAM(float *, 1), PARAM(float *, 2)), 8, 8, 8)
FUNCTION(spin, (PARAM(int *, 0)), 8)

enum { N = 64 };

static float *x;
static float *y;
static float two = 2;

static void play_repeats(void)
{
    for (int round = 0; round < 3; round++) {
        LAUNCH(scale, N, &y, &x, &two);
        LAUNCH(by_struct, N, &(View){20, y + 7, 1.5F, -3});
    }
    LAUNCH(scale, N / 2, &y, &x, &two);
    printf("%g\n", y[9]);
}

static void play_pointers(void)
{
    float **rows = standin_allocate(3 * sizeof *rows);
    rows[0] = x;
    rows[1] = (float *)standin_allocate(1000) + 100;
    rows[1][3] = -0.0F;
    LAUNCH(by_table, N, (void *)&rows, &y);

    memcpy(weights, x + 1, sizeof weights);
    bias = x;
    stored = (View){-1, rows[1] + 2, 3, 0};
    standin_add_variable("weights", weights, sizeof weights);
    standin_add_variable("bias", (void *)&bias, sizeof bias);
    standin_add_variable("calls", &calls, sizeof calls);
    standin_add_variable("stored", &stored, sizeof stored);
    LAUNCH(by_symbol, N, &y);
    LAUNCH(by_range, 1, &x, &(float *){x + N}); // which is also y
}

static Node *make_list(int length, Node *tail)
{
    Node *nodes = standin_allocate((size_t)length * sizeof *nodes);
    for (int i = 0; i < length; i++)
        nodes[i] = (Node){i + 1, i + 1 < length ? nodes + i + 1 : tail};
    return nodes;
}

static void play_list(void)
{
    LAUNCH(walk, 1, &(Node *){make_list(2, make_list(300, make_list(1, NULL)))},
           &(int *){standin_allocate(sizeof(int))});
}

// Floats that spell the address of other memory.
static void play_lookalike(void)
{
    memcpy(x, (void *)&(void *){standin_allocate(4096)}, sizeof(void *));
    LAUNCH(scale, N, &y, &x, &two);
}

// A number that is an address, but is not used as one.
static void play_number(void)
{
    unsigned long *number = standin_allocate(sizeof *number);
    *number = (uintptr_t)x;
    LAUNCH(digits, 1, (void *)&number, &y);
}

// The sum's terms come in another order than on the CPU device.
static void run_backwards(void **params, unsigned threads)
{
    for (threadIdx.x = threads; threadIdx.x-- > 0;)
        total(PARAM(float *, 0), PARAM(float *, 1));
}

static void play_varying(void)
{
    total_function.run = run_backwards;
    LAUNCH(total, N, &x, &y);
    LAUNCH(stamp, 1, &y, &(void *){standin_allocate(sizeof(long))});
}

// The end of x is also the start of y.
static void play_range(void)
{
    LAUNCH(copy_range, 1, &x, &(float *){x + N}, &y);
}

static void play_pool(void)
{
    float *pool = standin_allocate(2 << 20);
    memcpy(pool + 128, x, N * sizeof *x);
    LAUNCH(scale, N, &(float *){pool + 256}, &(float *){pool + 128}, &two);
}

static struct CUgraphNode_st kernel_node(CUfunction function, unsigned threads, void **params)
{
    return (struct CUgraphNode_st){
        .kernel = {function, 1, 1, 1, threads, 1, 1, .kernelParams = params}};
}

static struct CUgraphNode_st fill_node(const void *to, unsigned byte, size_t width, size_t rows)
{
    return (struct CUgraphNode_st){CU_GRAPH_NODE_TYPE_MEMSET,
                                   .fill = {(uintptr_t)to, 32, byte, 1, width, rows}};
}

static struct CUgraphNode_st copy_node(const void *to, const void *from, size_t width, size_t rows)
{
    return (struct CUgraphNode_st){CU_GRAPH_NODE_TYPE_MEMCPY, .copy = {.srcDevice = (uintptr_t)from,
                                                                       .srcPitch = 16,
                                                                       .dstDevice = (uintptr_t)to,
                                                                       .dstPitch = 32,
                                                                       .WidthInBytes = width,
                                                                       .Height = rows}};
}

static void play_graph(void)
{
    standin_begin_capture();
    LAUNCH(scale, N, &y, &x, &two);
    standin_end_capture();
    float **rows = standin_allocate(2 * sizeof *rows);
    float *on_host[] = {x, y};
    float *out = standin_allocate(N * sizeof *out);
    Node *list = make_list(40, NULL);
    standin_run_graph(&(struct CUgraph_st){
        7,
        {kernel_node(&walk_function, 1, (void *[]){(void *)&list, &(int *){standin_allocate(4)}}),
         fill_node(&list[3].value, 1, 3, 1),
         kernel_node(&by_table_function, N, (void *[]){(void *)&rows, (void *)&out}),
         copy_node((void *)rows, (void *)on_host, sizeof on_host, 1),
         copy_node(y + 40, x + 1, 8, 3),
         kernel_node(&scale_function, N, (void *[]){(void *)&y, (void *)&x, &two}),
         fill_node(x + 4, 0x40, 8, 2)}});
}

static void play_conditional(void)
{
    standin_run_graph(&(struct CUgraph_st){1, {{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL}}});
}

static void play_race(void)
{
    LAUNCH(collide, N, &(int *){standin_allocate(sizeof(int))});
}

// As if the kernel had read something that the capture cannot see.
static void run_otherwise(void **params, unsigned threads)
{
    run_scale(params, threads);
    y[5]++;
}

static void play_hidden(void)
{
    scale_function.run = run_otherwise;
    LAUNCH(scale, N, &y, &x, &two);
}

static void play_fault(void)
{
    store_function.ending = CUDA_ERROR_ILLEGAL_ADDRESS;
    LAUNCH(store, 1, &y, &(long){1L << 30});
}

static void play_stuck(void)
{
    spin_function.ending = CUDA_ERROR_NOT_READY;
    LAUNCH(spin, 1, &y);
}

static void play_sleep(void)
{
    sleep(30);
}

static void play_exit(void)
{
    exit(7);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } SCENES[] = {{"repeats", play_repeats}, {"pointers", play_pointers},
                  {"list", play_list},       {"lookalike", play_lookalike},
                  {"pool", play_pool},       {"graph", play_graph},
                  {"race", play_race},       {"conditional", play_conditional},
                  {"hidden", play_hidden},   {"fault", play_fault},
                  {"stuck", play_stuck},     {"sleep", play_sleep},
                  {"exit", play_exit},       {"abort", abort},
                  {"range", play_range},     {"number", play_number},
                  {"varying", play_varying}};
    standin_start(argv[1]);
    x = standin_allocate(N * sizeof *x);
    y = standin_allocate(N * sizeof *y);
    for (int i = 0; i < N; i++)
        x[i] = (float)i / 4;
    for (int i = 2; i < argc; i++) {
        for (size_t k = 0; k < COUNT_OF(SCENES); k++) {
            if (strcmp(argv[i], SCENES[k].name) == 0)
                SCENES[k].play();
        }
    }
    return 0;
}
