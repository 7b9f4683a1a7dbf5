// What [host] functions have made of their inputs, kept for as long as one command runs. It is a
// file in memory, which that command's workers share.
#ifndef PTXRUN_HOST_MEMO_H
#define PTXRUN_HOST_MEMO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

// It means the same in any process. Zeroed, it keeps nothing.
typedef struct HostMemo {
    int process;
    int descriptor;
} HostMemo;

HostMemo host_memo_create(void);
void host_memo_free(HostMemo memo);

// The place of one result. Another process that asks for the same one waits until it is released.
typedef struct MemoEntry {
    int descriptor; // -1 where nothing is kept
    uint64_t key;
} MemoEntry;

MemoEntry memo_entry_take(HostMemo memo, uint64_t key);
// Tells whether the result is there.
bool memo_entry_read(MemoEntry entry, const struct iovec *parts, size_t count);
// Does nothing once the memo has a quarter of the machine's memory.
void memo_entry_write(MemoEntry entry, const struct iovec *parts, size_t count);
void memo_entry_release(MemoEntry entry);

#endif
