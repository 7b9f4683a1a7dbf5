// The file starts with a sparse table of slots, indexed by the key's remainder, and the results
// follow. A key that meets another in its slot takes its place, which costs only a repeated call.
#include "host/memo.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLOT_COUNT = 1 << 24 };

typedef struct MemoSlot {
    uint64_t key;
    off_t start; // 0 while it is empty
} MemoSlot;

static const off_t TABLE_SIZE = SLOT_COUNT * sizeof(MemoSlot);

HostMemo host_memo_create(void)
{
    int descriptor = memfd_create("ptxrun-host-memo", MFD_CLOEXEC);
    if (descriptor >= 0 && ftruncate(descriptor, TABLE_SIZE) == 0)
        return (HostMemo){getpid(), descriptor};
    close(descriptor);
    return (HostMemo){0};
}

void host_memo_free(HostMemo memo)
{
    if (memo.process)
        close(memo.descriptor);
}

static off_t slot_place(MemoEntry entry)
{
    return (off_t)(entry.key % SLOT_COUNT * sizeof(MemoSlot));
}

// Closing the descriptor undoes it.
static bool lock_byte(int descriptor, off_t place)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = place, .l_len = 1};
    return fcntl(descriptor, F_OFD_SETLKW, &lock) == 0;
}

MemoEntry memo_entry_take(HostMemo memo, uint64_t key)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", memo.process, memo.descriptor);
    MemoEntry entry = {memo.process ? open(path, O_RDWR | O_CLOEXEC) : -1, key};
    if (entry.descriptor >= 0)
        lock_byte(entry.descriptor, slot_place(entry));
    return entry;
}

// From or to the file's current position.
static bool transfer(int descriptor, const struct iovec *parts, size_t count,
                     ssize_t (*move)(int, const struct iovec *, int))
{
    for (size_t i = 0; i < count; i++) {
        for (struct iovec rest = parts[i]; rest.iov_len > 0;) {
            ssize_t moved = move(descriptor, &rest, 1);
            if (moved <= 0)
                return false;
            rest = (struct iovec){(char *)rest.iov_base + moved, rest.iov_len - (size_t)moved};
        }
    }
    return true;
}

bool memo_entry_read(MemoEntry entry, const struct iovec *parts, size_t count)
{
    MemoSlot slot = {0};
    return entry.descriptor >= 0 &&
           pread(entry.descriptor, &slot, sizeof slot, slot_place(entry)) > 0 && slot.start &&
           slot.key == entry.key && lseek(entry.descriptor, slot.start, SEEK_SET) > 0 &&
           transfer(entry.descriptor, parts, count, readv);
}

void memo_entry_write(MemoEntry entry, const struct iovec *parts, size_t count)
{
    // The byte after the table stands for the file's end.
    if (entry.descriptor < 0 || !lock_byte(entry.descriptor, TABLE_SIZE))
        return;
    MemoSlot slot = {entry.key, lseek(entry.descriptor, 0, SEEK_END)};
    off_t size = slot.start - TABLE_SIZE;
    for (size_t i = 0; i < count; i++)
        size += (off_t)parts[i].iov_len;
    if (size <= sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE) &&
        transfer(entry.descriptor, parts, count, writev))
        (void)!pwrite(entry.descriptor, &slot, sizeof slot, slot_place(entry));
}

void memo_entry_release(MemoEntry entry)
{
    if (entry.descriptor >= 0)
        close(entry.descriptor);
}
