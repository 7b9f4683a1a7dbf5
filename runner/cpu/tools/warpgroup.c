// A wgmma owns its accumulators, and the registers of A, from when it is issued until a wait_group
// covers it. Each warp numbers its wgmmas, and notes on each PTX register the number of the one
// that owns it. They complete in order, so a wait frees all their registers by raising one number.
//
// A compiler copies values from one virtual register to another wherever it likes, as at the end of
// a loop, and the assembler makes nothing of those copies. So `mov` is no use of a result: it hands
// the ownership on. Only a warp with a wgmma in flight is followed, instruction by instruction.
#include "cpu/tools/warpgroup.h"

#include <stdio.h>
#include <stdlib.h>

#include "cpu/machine/findings.h"
#include "cpu/machine/observer.h"
#include "cpu/machine/warp.h"

enum { REGISTER_FILE = 65536, MOST_REGISTERS = 255, REGISTER_STEP = 8 };

typedef struct Claim {
    uint64_t number; // of the wgmma, from 1
    const Origin *wgmma;
} Claim;

typedef struct RegisterClaims {
    Claim result;  // the register holds what this wgmma has yet to deliver
    Claim factor;  // this wgmma reads it as part of A
    bool is_spare; // another register has held the same result, so this one may be overwritten
} RegisterClaims;

typedef struct WarpClaims {
    // Counts of wgmmas. They go on rising from block to block, so old claims need no clearing.
    uint64_t issued;
    uint64_t committed;
    uint64_t awaited;
    uint64_t reported; // one mistake touches many registers, and only the first is told
    bool has_fenced;
    int extra_registers;        // for each thread, beyond those that it started with
    const Instruction *request; // the setmaxnreg that last gave it more
    RegisterClaims registers[];
} WarpClaims;

typedef struct WarpgroupChecker {
    Observer observer;
    size_t *first_registers; // by function: where its registers start in WarpClaims.registers
    size_t register_count;
    int registers_at_entry; // for each thread; 0 if unknown
} WarpgroupChecker;

// One warp's instruction, while its registers are visited.
typedef struct Visit {
    Warp *warp;
    const Instruction *instruction;
    unsigned lane;
    WarpClaims *claims;
    RegisterClaims *registers; // of the instruction's function
    Claim copied;              // the unfinished result that a mov reads, if any
} Visit;

static Visit start_visit(Observer *self, Warp *warp, const Instruction *instruction, Lanes lanes)
{
    WarpClaims *claims = OBSERVER_STATE(self, warp);
    size_t first = ((WarpgroupChecker *)self)->first_registers[instruction->origin->function];
    return (Visit){warp, instruction, lowest_lane(lanes), claims,
                   .registers = claims->registers + first};
}

static bool is_in_flight(const Visit *visit, Claim claim)
{
    return claim.number > visit->claims->awaited;
}

static void report_early_use(Visit *visit, const PtxRegister *reg, Claim claim, const char *summary,
                             const char *other_access)
{
    WarpClaims *claims = visit->claims;
    if (claim.number <= claims->reported)
        return;
    claims->reported = claim.number;
    char detail[512];
    snprintf(detail, sizeof detail,
             "%s belongs to the wgmma of line %u until a wgmma.wait_group covers that. %s",
             reg->name, claim.wgmma->statement->line,
             claim.number > claims->committed
                 ? "It is in no group yet: put wgmma.commit_group and then the wait before this"
                 : "Wait first, with a count low enough to include its group. If the source does, "
                   "keep the compiler from moving this up: follow the wait with asm volatile(\"\" "
                   ": \"+f\"(x) :: \"memory\") for each register");
    Warp *warp = visit->warp;
    report(warp, visit->instruction, visit->lane,
           &(Incident){.kind = FAULT_RACE,
                       .summary = summary,
                       .detail = detail,
                       .path = &(CallPath){visit->instruction->origin, NULL},
                       .other = &(CallPath){claim.wgmma, NULL},
                       .other_access = other_access,
                       .other_block = warp->block->index,
                       .other_thread = warp->index * WARP_SIZE + visit->lane});
}

static bool is_from_triton(const Visit *visit)
{
    return visit->warp->block->grid->launch->kernel->producer == PRODUCER_TRITON;
}

// With max_num_imprecise_acc, Triton adds up partial sums of fp8 before it has committed them. It
// relies on the assembler, which sees this and puts a wait in.
static bool is_triton_partial_sum(const Visit *visit, Claim claim)
{
    return is_from_triton(visit) && visit->instruction->origin->statement->op == PTX_OP_ADD &&
           claim.number > visit->claims->committed;
}

static void check_read(void *context, const PtxRegister *reg, unsigned role)
{
    Visit *visit = context;
    RegisterClaims *claims = &visit->registers[reg->index];
    if (!(role & PTX_ROLE_READ) || !is_in_flight(visit, claims->result))
        return;
    PtxOpcode op = visit->instruction->origin->statement->op;
    if (is_triton_partial_sum(visit, claims->result)) {
        claims->result = (Claim){0};
    } else if (op == PTX_OP_MOV) {
        claims->is_spare = true;
        if (claims->result.number > visit->copied.number)
            visit->copied = claims->result;
    } else if (op != PTX_OP_WGMMA_MMA_ASYNC || !(role & PTX_ROLE_WRITE)) {
        report_early_use(visit, reg, claims->result, "accumulator read before its wgmma is done",
                         "write");
    }
}

static void check_write(void *context, const PtxRegister *reg, unsigned role)
{
    Visit *visit = context;
    if (!(role & PTX_ROLE_WRITE))
        return;
    RegisterClaims *claims = &visit->registers[reg->index];
    if (is_in_flight(visit, claims->result) && !claims->is_spare && !visit->copied.wgmma)
        report_early_use(visit, reg, claims->result, "accumulator written before its wgmma is done",
                         "write");
    if (is_in_flight(visit, claims->factor) &&
        visit->instruction->origin->statement->op != PTX_OP_MOV)
        report_early_use(visit, reg, claims->factor, "register written while a wgmma reads it",
                         "read");
    *claims = (RegisterClaims){.result = visit->copied, .is_spare = true};
}

// A statement may be several instructions. Checking it again for each does no harm.
static void before_instruction(Observer *self, Warp *warp, const Instruction *instruction,
                               Lanes lanes, Lanes executing)
{
    (void)lanes;
    if (!executing || !instruction->origin->statement)
        return;
    Visit visit = start_visit(self, warp, instruction, executing);
    ptx_visit_registers(instruction->origin->statement, check_read, &visit);
    ptx_visit_registers(instruction->origin->statement, check_write, &visit);
}

static void claim_registers(Visit *visit)
{
    const Origin *origin = visit->instruction->origin;
    Claim claim = {++visit->claims->issued, origin};
    for (unsigned index = 0; index < 2; index++) {
        const PtxOperand *operand = &origin->statement->operands[index];
        for (uint32_t i = 0; operand->kind == PTX_OPERAND_VECTOR && i < operand->count; i++) {
            if (operand->items[i].kind != PTX_OPERAND_REGISTER)
                continue;
            RegisterClaims *claims = &visit->registers[operand->items[i].reg->index];
            // Triton 3.6 works out the next A ahead of its waits, and the assembler keeps them
            // apart.
            if (index == 0)
                *claims = (RegisterClaims){.result = claim};
            else if (!is_from_triton(visit))
                claims->factor = claim;
        }
    }
}

static bool ends_with(const Segment *segment, PtxOpcode op)
{
    return segment->exit == EXIT_WARPGROUP && segment->control.origin->statement->op == op;
}

// Shuffles, barriers and the like end a segment, as do all the instructions of a warpgroup. A wgmma
// itself is left to async_start, where all four warps have reached it.
static void before_control(Observer *self, Warp *warp, const Segment *segment, Lanes lanes)
{
    const Instruction *control = &segment->control;
    WarpClaims *claims = OBSERVER_STATE(self, warp);
    if (ends_with(segment, PTX_OP_WGMMA_COMMIT_GROUP))
        claims->committed = claims->issued;
    if (segment->exit == EXIT_WARP_SYNC || segment->exit == EXIT_BARRIER)
        before_instruction(self, warp, control, lanes, warp_guarded(warp, control, lanes));
}

static void async_start(Observer *self, AsyncWork *work)
{
    for (unsigned i = 0; work->kind == ASYNC_WGMMA && i < WARPGROUP_SIZE; i++) {
        Warp *warp = warpgroup_member(work->warp, i);
        Visit visit = start_visit(self, warp, work->instruction, ALL_LANES);
        if (i == 0 && !visit.claims->has_fenced)
            report_warning(warp, work->instruction, 0,
                           "the ISA requires a wgmma.fence before a warpgroup's first wgmma, and "
                           "whenever other instructions have accessed its registers since");
        ptx_visit_registers(work->instruction->origin->statement, check_read, &visit);
        claim_registers(&visit);
        // Code for debugging keeps accumulators in local memory, so the assembler makes each wgmma
        // wait for itself.
        observer_follow(self, warp, !work->instruction->origin->module->is_debug);
    }
}

static void async_wait_done(Observer *self, AsyncWork *work, Warp *warp, Lanes lanes,
                            bool is_read_only)
{
    (void)lanes, (void)is_read_only;
    WarpClaims *claims = OBSERVER_STATE(self, warp);
    if (work->kind == ASYNC_WGMMA && ++claims->awaited == claims->issued)
        observer_follow(self, warp, false);
    assert(claims->awaited <= claims->issued);
}

static void note_register_count(WarpgroupChecker *checker, WarpClaims *claims,
                                const Instruction *control)
{
    const PtxInstruction *statement = control->origin->statement;
    int extra = (int)statement->operands[0].constant.bits - checker->registers_at_entry;
    if (extra > claims->extra_registers)
        claims->request = control;
    claims->extra_registers = extra;
}

static void enter_segment(Observer *self, Warp *warp, const Segment *segment, Lanes lanes)
{
    (void)lanes;
    if (ends_with(segment, PTX_OP_WGMMA_FENCE))
        ((WarpClaims *)OBSERVER_STATE(self, warp))->has_fenced = true;
}

static void warp_sync(Observer *self, Warp *warp, const Instruction *instruction, Lanes lanes)
{
    (void)lanes;
    const PtxInstruction *statement = instruction->origin->statement;
    if (statement && statement->op == PTX_OP_SETMAXNREG)
        note_register_count((WarpgroupChecker *)self, OBSERVER_STATE(self, warp), instruction);
}

// On a GPU, setmaxnreg.inc waits until other warps of the block have given up as many registers.
static void check_register_pool(Observer *self, Block *block)
{
    int at_entry = ((WarpgroupChecker *)self)->registers_at_entry;
    int excess = 0;
    Warp *taker = NULL;
    for (unsigned i = 0; i < block->grid->warps; i++) {
        const WarpClaims *claims = OBSERVER_STATE(self, block->warps[i]);
        excess += claims->extra_registers * WARP_SIZE;
        taker = claims->extra_registers > 0 ? block->warps[i] : taker;
    }
    if (!at_entry || !taker || excess <= 0)
        return;
    int pool = at_entry * WARP_SIZE * (int)block->grid->warps;
    char text[320];
    snprintf(text, sizeof text,
             "after setmaxnreg the block's threads hold %d registers in all, but the block has at "
             "most %d, or %d a thread, so a GPU can wait here for ever; ask for fewer, or give up "
             "more with setmaxnreg.dec",
             pool + excess, pool, at_entry);
    report_warning(taker, ((WarpClaims *)OBSERVER_STATE(self, taker))->request, 0, text);
}

static void free_cluster(Observer *self, Cluster *cluster)
{
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
        for (unsigned i = 0; i < cluster->grid->warps; i++)
            free(OBSERVER_STATE(self, cluster->blocks[rank]->warps[i]));
    }
}

static bool create_cluster(Observer *self, Cluster *cluster)
{
    size_t size =
        sizeof(WarpClaims) + ((WarpgroupChecker *)self)->register_count * sizeof(RegisterClaims);
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
        for (unsigned i = 0; i < cluster->grid->warps; i++) {
            if (!(OBSERVER_STATE(self, cluster->blocks[rank]->warps[i]) = calloc(1, size)))
                return false;
        }
    }
    return true;
}

static void start_cluster(Observer *self, Cluster *cluster)
{
    for (unsigned rank = 0; rank < cluster->grid->cluster_size; rank++) {
        for (unsigned i = 0; i < cluster->grid->warps; i++) {
            WarpClaims *claims = OBSERVER_STATE(self, cluster->blocks[rank]->warps[i]);
            uint64_t count = claims->issued;
            *claims = (WarpClaims){.issued = count, .committed = count, .awaited = count};
        }
    }
}

// The most that the assembler can give a thread. Without any of these directives it ignores
// setmaxnreg.
static int find_registers_at_entry(const PtxBounds *bounds)
{
    if (bounds->maxnreg)
        return (int)align_up(MIN_OF(bounds->maxnreg, MOST_REGISTERS), REGISTER_STEP);
    const uint32_t *block = bounds->reqntid[0] ? bounds->reqntid : bounds->maxntid;
    uint64_t threads = align_up((uint64_t)block[0] * block[1] * block[2], WARP_SIZE);
    if (!threads || !bounds->minnctapersm)
        return 0;
    uint64_t share = REGISTER_FILE / threads / bounds->minnctapersm;
    return (int)(MIN_OF(share, MOST_REGISTERS + 1) / REGISTER_STEP * REGISTER_STEP);
}

static bool has_warpgroup_registers(const Code *code)
{
    for (size_t i = 0; i < code->origins.count; i++) {
        const PtxInstruction *statement = code->origins.items[i]->statement;
        if (statement &&
            (statement->op == PTX_OP_WGMMA_MMA_ASYNC || statement->op == PTX_OP_SETMAXNREG))
            return true;
    }
    return false;
}

void warpgroup_checker_attach(Grid *grid)
{
    static const ObserverOps OPS = {
        .cluster_create = create_cluster,
        .cluster_free = free_cluster,
        .cluster_start = start_cluster,
        .block_exit = check_register_pool,
        .warp_sync = warp_sync,
        .async_start = async_start,
        .async_wait = async_wait_done,
        .segment = enter_segment,
        .before_instruction = before_instruction,
        .before_control = before_control,
    };
    const Code *code = grid->code;
    if (!has_warpgroup_registers(code))
        return;
    WarpgroupChecker *checker = ARENA_NEW(&grid->arena, WarpgroupChecker);
    checker->first_registers = ARENA_ARRAY(&grid->arena, size_t, code->bodies.count);
    for (size_t i = 0; i < code->bodies.count; i++) {
        checker->first_registers[i] = checker->register_count;
        checker->register_count += code->bodies.items[i]->registers.count;
    }
    checker->registers_at_entry = find_registers_at_entry(&grid->launch->kernel->function->bounds);
    observer_attach(grid, &checker->observer, &OPS);
}
