// Every opcode that the CPU device has, with its decoder. docs/cpu-device.md lists the same.
#ifndef PTXRUN_CPU_OPCODES_H
#define PTXRUN_CPU_OPCODES_H

#include "cpu/ops/opcodes.h"

// A name is the text before the first dot: "wmma" for wmma.load.a.sync. Decoders may be shared.

// Functions of registers alone, and matrices: in cpu/ops/arithmetic/ and cpu/ops/matrix/.
#define MATH_OPCODES(X)                                                                            \
    X("add", decode_arithmetic)                                                                    \
    X("sub", decode_arithmetic)                                                                    \
    X("mul", decode_arithmetic)                                                                    \
    X("mad", decode_arithmetic)                                                                    \
    X("fma", decode_arithmetic)                                                                    \
    X("div", decode_arithmetic)                                                                    \
    X("rem", decode_arithmetic)                                                                    \
    X("min", decode_arithmetic)                                                                    \
    X("max", decode_arithmetic)                                                                    \
    X("abs", decode_arithmetic)                                                                    \
    X("neg", decode_arithmetic)                                                                    \
    X("rcp", decode_arithmetic)                                                                    \
    X("sqrt", decode_arithmetic)                                                                   \
    X("rsqrt", decode_arithmetic)                                                                  \
    X("ex2", decode_arithmetic)                                                                    \
    X("lg2", decode_arithmetic)                                                                    \
    X("sin", decode_arithmetic)                                                                    \
    X("cos", decode_arithmetic)                                                                    \
    X("tanh", decode_arithmetic)                                                                   \
    X("addc", decode_with_carry)                                                                   \
    X("subc", decode_with_carry)                                                                   \
    X("madc", decode_with_carry)                                                                   \
    X("mul24", decode_mul24)                                                                       \
    X("mad24", decode_mul24)                                                                       \
    X("sad", decode_sad)                                                                           \
    X("dp4a", decode_dot_product)                                                                  \
    X("dp2a", decode_dot_product)                                                                  \
    X("copysign", decode_copysign)                                                                 \
    X("and", decode_logic)                                                                         \
    X("or", decode_logic)                                                                          \
    X("xor", decode_logic)                                                                         \
    X("not", decode_logic)                                                                         \
    X("cnot", decode_cnot)                                                                         \
    X("lop3", decode_lop3)                                                                         \
    X("shl", decode_shift)                                                                         \
    X("shr", decode_shift)                                                                         \
    X("shf", decode_shf)                                                                           \
    X("popc", decode_bitfield)                                                                     \
    X("clz", decode_bitfield)                                                                      \
    X("brev", decode_bitfield)                                                                     \
    X("bfind", decode_bitfield)                                                                    \
    X("fns", decode_bitfield)                                                                      \
    X("bfe", decode_bitfield)                                                                      \
    X("bfi", decode_bitfield)                                                                      \
    X("szext", decode_bitfield)                                                                    \
    X("bmsk", decode_bitfield)                                                                     \
    X("prmt", decode_prmt)                                                                         \
    X("setp", decode_setp)                                                                         \
    X("set", decode_set)                                                                           \
    X("selp", decode_selp)                                                                         \
    X("slct", decode_slct)                                                                         \
    X("testp", decode_testp)                                                                       \
    X("cvt", decode_cvt)                                                                           \
    X("vadd", decode_video)                                                                        \
    X("vsub", decode_video)                                                                        \
    X("vabsdiff", decode_video)                                                                    \
    X("vmin", decode_video)                                                                        \
    X("vmax", decode_video)                                                                        \
    X("vshl", decode_video)                                                                        \
    X("vshr", decode_video)                                                                        \
    X("vset", decode_video)                                                                        \
    X("vmad", decode_video)                                                                        \
    X("vadd2", decode_video)                                                                       \
    X("vsub2", decode_video)                                                                       \
    X("vavrg2", decode_video)                                                                      \
    X("vabsdiff2", decode_video)                                                                   \
    X("vmin2", decode_video)                                                                       \
    X("vmax2", decode_video)                                                                       \
    X("vset2", decode_video)                                                                       \
    X("vadd4", decode_video)                                                                       \
    X("vsub4", decode_video)                                                                       \
    X("vavrg4", decode_video)                                                                      \
    X("vabsdiff4", decode_video)                                                                   \
    X("vmin4", decode_video)                                                                       \
    X("vmax4", decode_video)                                                                       \
    X("vset4", decode_video)                                                                       \
    X("mma", decode_mma)                                                                           \
    X("wmma", decode_wmma)                                                                         \
    X("ldmatrix", decode_ldmatrix)                                                                 \
    X("stmatrix", decode_ldmatrix)                                                                 \
    X("movmatrix", decode_movmatrix)

// Data movement, control, synchronisation.
#define MACHINE_OPCODES(X)                                                                         \
    X("mov", decode_mov)                                                                           \
    X("cvta", decode_cvta)                                                                         \
    X("isspacep", decode_isspacep)                                                                 \
    X("ld", decode_transfer)                                                                       \
    X("ldu", decode_transfer)                                                                      \
    X("st", decode_transfer)                                                                       \
    X("atom", decode_atomic)                                                                       \
    X("red", decode_atomic)                                                                        \
    X("cp", decode_cp)                                                                             \
    X("fence", decode_fence)                                                                       \
    X("membar", decode_fence)                                                                      \
    X("prefetch", decode_prefetch)                                                                 \
    X("prefetchu", decode_prefetch)                                                                \
    X("applypriority", decode_prefetch)                                                            \
    X("createpolicy", decode_createpolicy)                                                         \
    X("nanosleep", decode_nanosleep)                                                               \
    X("griddepcontrol", decode_no_effect)                                                          \
    X("pmevent", decode_no_effect)                                                                 \
    X("bra", decode_bra)                                                                           \
    X("brx", decode_brx)                                                                           \
    X("call", decode_call)                                                                         \
    X("ret", decode_ret)                                                                           \
    X("exit", decode_exit)                                                                         \
    X("trap", decode_trap)                                                                         \
    X("brkpt", decode_trap)                                                                        \
    X("alloca", decode_alloca)                                                                     \
    X("stacksave", decode_stacksave)                                                               \
    X("stackrestore", decode_stackrestore)                                                         \
    X("bar", decode_barrier)                                                                       \
    X("barrier", decode_barrier)                                                                   \
    X("mbarrier", decode_mbarrier)                                                                 \
    X("shfl", decode_shfl)                                                                         \
    X("vote", decode_vote)                                                                         \
    X("match", decode_match)                                                                       \
    X("redux", decode_redux)                                                                       \
    X("elect", decode_elect)                                                                       \
    X("activemask", decode_activemask)

#endif
