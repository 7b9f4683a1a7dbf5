// A kernel and all that it can call, decoded for execution.
#ifndef PTXRUN_CPU_MACHINE_CODE_H
#define PTXRUN_CPU_MACHINE_CODE_H

#include "cpu/machine/image.h"
#include "cpu/machine/instruction.h"
#include "ptx/parse/effect.h"

// A PTX statement.
typedef struct Origin {
    const PtxModule *module;
    const PtxInstruction *statement;
    uint32_t index;    // in Code.origins
    uint32_t function; // in Code.functions
    // From ptx_memory_effect. Every statement has them, fences and barriers too.
    PtxOrder order;
    PtxScope scope;
    PtxProxy proxy;
    bool is_non_coherent;
    bool reaches_cluster; // its shared addresses may be another block's
    bool skips_l1;        // .cg, .cv or .wt, by which code older than the memory model signals
    bool ignores_result;  // no instruction reads what it writes
} Origin;

static inline bool is_strong(const Origin *origin)
{
    return origin->order != PTX_ORDER_WEAK || origin->skips_l1;
}

typedef enum Width { WIDTH_PAIR, WIDTH_WORD, WIDTH_PREDICATE, WIDTH_COUNT } Width;

// In the register file.
static inline uint32_t width_bytes(Width width)
{
    return width == WIDTH_PREDICATE ? sizeof(Lanes) : WARP_SIZE * (width == WIDTH_PAIR ? 8 : 4);
}

enum { LONGEST_VECTOR = 8 }; // elements of a load or store

// How an instruction's results depend on its sources, for following uninitialised values.
typedef enum Dependence {
    DEPENDS_ON_ALL,
    DEPENDS_ON_SOME,   // one source may mask or replace the others
    DEPENDS_ON_ONE,    // d, a, b, and a predicate that chooses
    DEPENDS_ON_LANES,  // its handler says on which
    DEPENDS_ON_MEMORY, // a load or store, whose address is operand 1
    DEPENDS_VISIBLY,   // its sources have effects beyond its results
} Dependence;

typedef enum Role {
    ROLE_SOURCE = 1,
    ROLE_RESULT = 2,
    ROLE_BOTH = ROLE_SOURCE | ROLE_RESULT,
    ROLE_NUMBER = 4, // not a register: the handler finds the number in place of a slot
} Role;

typedef struct Dataflow {
    Dependence dependence;
    uint32_t operand_count;
    const uint8_t *roles; // a Role for each operand
    uint64_t sources;     // a bit for each operand
    uint64_t results;
} Dataflow;

// How a segment ends, and the operands of its `control`.
typedef enum Exit {
    EXIT_JUMP,
    EXIT_BRANCH,       // to `target`
    EXIT_SWITCH,       // index; to one of `targets`
    EXIT_CALL,         // `target` is the function
    EXIT_CALL_POINTER, // address
    EXIT_RETURN,       // `target` is the function
    EXIT_THREAD,
    EXIT_BARRIER,   // BarrierOperand
    EXIT_WARP_SYNC, // SyncOperand
    EXIT_ALIGNED,   // waits for the whole warp
    EXIT_WARPGROUP, // waits for all four warps, and runs once for them
    EXIT_CLUSTER_WAIT,
} Exit;

typedef enum BarrierOperand {
    BARRIER_RESULT,
    BARRIER_NUMBER,
    BARRIER_THREADS, // 0 for the whole block
    BARRIER_VOTE,
} BarrierOperand;

// The `mode` of a barrier's control.
enum { BARRIER_WAITS = 0, BARRIER_ONLY_ARRIVES = 1 };

// Of these, a lane reads only SYNC_VALUE from other lanes.
typedef enum SyncOperand {
    SYNC_RESULT,
    SYNC_PREDICATE,
    SYNC_MASK,
    SYNC_VALUE,
    SYNC_SOURCE_LANE,
    SYNC_CLAMP,
} SyncOperand;

// The low bits of the `mode` of such a control are the Width of its SYNC_VALUE.
enum { SYNC_WIDTH_MASK = 3, SYNC_MODE_SHIFT = 2 };

// Instructions that a group of lanes runs without a break. Segments are ordered so that running the
// lowest one first brings diverged lanes together again.
typedef struct Segment {
    const Instruction *first;
    const Instruction *end;
    uint32_t statements; // of the PTX
    Exit exit;
    bool is_attempt; // starts with an atomic sum whose result is used, as taking a lock may
    uint32_t next;   // also for lanes whose guard is false
    uint32_t target;
    const uint32_t *targets;
    uint32_t target_count;
    Instruction control;
    Dataflow dataflow; // of the control
} Segment;

// Registers of one width that lie side by side.
typedef struct SlotRange {
    Slot first;
    uint32_t count;
} SlotRange;

// In Function.return_to: the caller's values of the function's registers have been saved.
#define WAS_INSIDE 0x80000000U

// Each function has registers of its own. Only a thread that enters it again must set them aside.
typedef struct Function {
    uint64_t address;
    uint32_t entry;
    uint32_t frame_size;
    uint32_t frame_alignment;
    Slot inside;     // predicate: the lanes that have entered and not returned
    Slot return_to;  // 32 bits, like the next two
    Slot frame;      // the local address of its variables
    Slot caller_top; // of the stack
    SlotRange registers[WIDTH_COUNT];
} Function;

typedef enum PresetKind {
    PRESET_LITERAL, // `value` is its bits
    PRESET_PARAM,   // `argument` bytes of the kernel's parameters, at offset `value`
    PRESET_SHARED,  // `value` plus the address of shared variable `argument`
    PRESET_SPECIAL, // `value` and `argument` are those of a Special
} PresetKind;

// A register that is filled before a warp starts, and never written.
typedef struct Preset {
    uint64_t value;
    PresetKind kind;
    uint32_t argument;
    Width width;
    Slot slot;
} Preset;

// What the driver keeps for itself, at the start of each block's shared memory.
enum { RESERVED_SHARED_SIZE = 1024 };

typedef struct SharedVariable {
    Region region; // a launch gives it its address
    uint32_t alignment;
    uint64_t position;           // of its declaration, in the order of the files
    const PtxVariable *variable; // NULL for the driver's own
    bool is_dynamic;
} SharedVariable;

typedef LIST(Preset) Presets;

typedef struct Code {
    Arena arena;
    LIST(PtxBody *) bodies;
    LIST(Origin *) origins;
    LIST(Segment) segments;
    const Instruction *instructions;
    const Dataflow *dataflows; // of each of those
    LIST(Function) functions;  // callees first, so the kernel is last
    Map functions_by_address;  // those that a pointer may name
    LIST(SharedVariable) shared;
    uint64_t static_shared;
    uint64_t frames_size; // of all functions together
    bool stack_grows;     // by calls or alloca
    bool uses_heap;
    bool has_cluster_barrier;
    bool has_discard;
    bool reads_workspace; // as a grid-wide barrier does

    Presets launch_presets;
    Presets block_presets;
    LIST(SlotRange) cleared; // in 4-byte words: registers that may be read before they are written
    Slot scratch;            // a 64-bit register for the scheduler's use
    uint32_t warp_size;      // bytes of a Warp with its registers
} Code;

#endif
