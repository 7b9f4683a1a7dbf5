#include "module/verify.h"

#include "module/memo.h"
#include "module/store.h"
#include "ptx/verify/verify.h"

bool program_verify(const Program *program, Error *error)
{
    ProgramMemo *memo = program->memo;
    for (size_t i = 0; !memo->is_verified && !memo->refusal && i < program->files.count; i++) {
        const PtxModule *ptx = program->files.items[i].ptx;
        if (ptx && !ptx_verify(ptx, error))
            memo->refusal = arena_copy(&program->store->arena, error, sizeof *error);
    }
    memo->is_verified = true;
    if (memo->refusal)
        *error = *memo->refusal;
    return !memo->refusal;
}

bool program_verify_kernel(const Program *program, const Kernel *kernel, Error *error)
{
    enum { LARGE_PROGRAM = 4 << 20 };
    if (program_ptx_size(program) < LARGE_PROGRAM || !kernel->function)
        return program_verify(program, error);
    PtxVerifier **verifier = &program->store->units[kernel->file - program->files.items].verifier;
    if (!*verifier)
        *verifier = ptx_verifier_create(kernel->file->ptx);
    return ptx_verify_kernel(*verifier, kernel->function, error);
}
