#include "module/fatbin.h"

#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "ptx/parse/module.h"

static const uint32_t MAGIC = 0xBA55ED50;

enum {
    KIND_PTX = 1,
    KIND_CUBIN = 2,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_ONE_ARCH = 0x100000,   // sm_90a
    FLAG_ONE_FAMILY = 0x200000, // sm_100f
    NEWEST_CPU_ARCH = 90,
};

typedef struct FileHeader {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t size;
} FileHeader;

typedef struct ImageHeader {
    uint16_t kind;
    uint16_t version;
    uint32_t header_size;
    uint64_t size; // with padding
    uint32_t compressed_size;
    uint32_t unused[2];
    uint32_t arch;
    uint32_t name[2];
    uint64_t flags;
    uint64_t reserved;
    uint64_t unpacked_size;
} ImageHeader;

typedef struct FatbinEntry {
    ImageHeader header;
    const char *bytes;
} FatbinEntry;

bool fatbin_has_magic(const Text *bytes)
{
    return bytes->length >= sizeof MAGIC && memcmp(bytes->bytes, &MAGIC, sizeof MAGIC) == 0;
}

typedef LIST(FatbinEntry) Images;

static bool runs_on(const ImageHeader *header, unsigned arch)
{
    if (header->flags & FLAG_ONE_ARCH)
        return header->arch == arch;
    bool needs_family = header->kind == KIND_CUBIN || header->flags & FLAG_ONE_FAMILY;
    return header->arch <= arch && (!needs_family || header->arch / 10 == arch / 10);
}

// Equal for images of the same target; higher for a newer or a more specific one.
static uint64_t target_rank(const FatbinEntry *image)
{
    uint64_t flags = image->header.flags;
    return 3 * (uint64_t)image->header.arch +
           (flags & FLAG_ONE_ARCH ? 2 : !!(flags & FLAG_ONE_FAMILY));
}

// Of the images of this kind that run on `arch`, the one that a driver prefers. An `arch` of 0
// admits all.
static const FatbinEntry *best_image(const Images *images, uint16_t kind, unsigned arch)
{
    const FatbinEntry *best = NULL;
    for (size_t i = 0; i < images->count; i++) {
        const FatbinEntry *image = &images->items[i];
        if (image->header.kind == kind && (!arch || runs_on(&image->header, arch)) &&
            (!best || target_rank(image) > target_rank(best)))
            best = image;
    }
    return best;
}

// The driver runs machine code if any fits, and compiles PTX only otherwise. PTX stands for machine
// code only if both have the same target, since a source may test __CUDA_ARCH__.
static const FatbinEntry *choose_image(const Images *images, unsigned gpu_arch, FatbinImage *kind)
{
    const FatbinEntry *cubin = gpu_arch ? best_image(images, KIND_CUBIN, gpu_arch) : NULL;
    *kind = FATBIN_PTX;
    for (size_t i = 0; cubin && i < images->count; i++) {
        const FatbinEntry *image = &images->items[i];
        if (image->header.kind == KIND_PTX && target_rank(image) == target_rank(cubin))
            return image;
    }
    const FatbinEntry *ptx = best_image(images, KIND_PTX, gpu_arch ? gpu_arch : NEWEST_CPU_ARCH);
    ptx = ptx ? ptx : best_image(images, KIND_PTX, 0);
    *kind = !ptx ? FATBIN_CUBIN : cubin ? FATBIN_OTHER_PTX : FATBIN_PTX;
    return ptx ? ptx : cubin ? cubin : best_image(images, KIND_CUBIN, 0);
}

// False for a damaged file.
static bool list_images(Arena *arena, const Text *bytes, Images *images)
{
    FileHeader file;
    if (bytes->length < sizeof file)
        return false;
    memcpy(&file, bytes->bytes, sizeof file);
    if (file.header_size > bytes->length || file.size > bytes->length - file.header_size)
        return false;
    const char *at = bytes->bytes + file.header_size;
    for (uint64_t left = file.size; left > 0;) {
        ImageHeader header;
        if (left < sizeof header)
            return false;
        memcpy(&header, at, sizeof header);
        if (header.header_size < sizeof header || header.header_size > left ||
            header.size > left - header.header_size || header.compressed_size > header.size)
            return false;
        *LIST_ADD(arena, images) = (FatbinEntry){header, at + header.header_size};
        at += header.header_size + header.size;
        left -= header.header_size + header.size;
    }
    return true;
}

static bool fail_damaged(const char *path, Error *error)
{
    return INVALID(error, NOWHERE, "the fatbin '%s' is damaged or cut short; build it again", path);
}

static bool decompress(const char *path, const FatbinEntry *image, Text *out, Error *error)
{
    uint64_t size = image->header.unpacked_size;
    if (size > PTX_MAX_SIZE)
        return INVALID(error, NOWHERE, "the code in '%s' is larger than the limit of %s", path,
                       byte_size(PTX_MAX_SIZE).text);
    *out = (Text){calloc(size + 1, 1), 0, size + 1};
    if (!out->bytes)
        return UNAVAILABLE(error, NOWHERE, "no memory to unpack '%s'", path);

    uint32_t packed = image->header.compressed_size;
    // Either gives a negative number for an error.
    int64_t unpacked = image->header.flags & FLAG_ZSTD
                           ? (int64_t)ZSTD_decompress(out->bytes, size, image->bytes, packed)
                           : LZ4_decompress_safe(image->bytes, out->bytes, (int)packed, (int)size);
    if (unpacked < 0)
        return fail_damaged(path, error);
    out->length = (size_t)unpacked;
    return true;
}

static bool extract(const char *path, const FatbinEntry *image, Text *out, Error *error)
{
    if (image->header.flags & (FLAG_LZ4 | FLAG_ZSTD))
        return decompress(path, image, out, error);
    text_append(out, image->bytes, image->header.size);
    return true;
}

bool fatbin_unpack(const char *path, const Text *bytes, unsigned gpu_arch, Text *image,
                   FatbinImage *kind, Error *error)
{
    if (!fatbin_has_magic(bytes))
        return INVALID(error, NOWHERE, "'%s' is not a fatbin; make one with nvcc -fatbin", path);
    Arena arena = {0};
    Images images = {0};
    bool is_whole = list_images(&arena, bytes, &images);
    const FatbinEntry *found = choose_image(&images, gpu_arch, kind);
    FatbinEntry chosen = found ? *found : (FatbinEntry){0};
    arena_free(&arena);
    if (!is_whole)
        return fail_damaged(path, error);
    if (!chosen.bytes)
        return INVALID(error, NOWHERE,
                       "the fatbin '%s' holds neither PTX nor machine code; compile without -dlto",
                       path);
    return extract(path, &chosen, image, error);
}

bool fatbin_unpack_cubin(const char *path, const Text *bytes, unsigned gpu_arch, Text *image,
                         Error *error)
{
    Arena arena = {0};
    Images images = {0};
    bool ok = list_images(&arena, bytes, &images) || fail_damaged(path, error);
    const FatbinEntry *cubin = best_image(&images, KIND_CUBIN, gpu_arch);
    ok = ok && (!cubin || extract(path, cubin, image, error));
    arena_free(&arena);
    return ok;
}
