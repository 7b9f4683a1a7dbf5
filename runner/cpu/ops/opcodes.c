#include "cpu/ops/opcodes.h"

#include "cpu/decode/kernel.h"
#include "cpu/ops/arithmetic/contract.h"
#include "cpu/ops/control/call.h"

static const OpcodeDecoder DECODERS[PTX_OP_COUNT] = {
#define X(opcode, decode) [PTX_OP_##opcode] = (decode),
#include "cpu/ops/opcodes.def"
#undef X
};

const InstructionSet CPU_INSTRUCTIONS = {
    .decoders = DECODERS,
    .rewrite = contract_products,
    .enter_function = receive_arguments,
    .leave_function = emit_return,
};
