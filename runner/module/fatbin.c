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

typedef struct Image {
    ImageHeader header;
    const char *bytes;
} Image;

bool fatbin_has_magic(const Text *bytes)
{
    return bytes->length >= sizeof MAGIC && memcmp(bytes->bytes, &MAGIC, sizeof MAGIC) == 0;
}

// 0 for an image of no use. Among PTX, the newest that the CPU device can run comes first.
static uint64_t merit(const ImageHeader *header)
{
    if (header->kind != KIND_PTX)
        return header->kind == KIND_CUBIN;
    return header->arch <= NEWEST_CPU_ARCH ? 3 + header->arch : 2;
}

// False for a damaged file.
static bool choose_image(const Text *bytes, Image *best)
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
        if (merit(&header) > merit(&best->header))
            *best = (Image){header, at + header.header_size};
        at += header.header_size + header.size;
        left -= header.header_size + header.size;
    }
    return true;
}

static bool fail_damaged(const char *path, Error *error)
{
    return INVALID(error, NOWHERE, "the fatbin '%s' is damaged or cut short; build it again", path);
}

static bool decompress(const char *path, const Image *image, Text *out, Error *error)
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

bool fatbin_unpack(const char *path, const Text *bytes, Text *image, bool *is_ptx, Error *error)
{
    Image best = {0};
    if (!fatbin_has_magic(bytes))
        return INVALID(error, NOWHERE, "'%s' is not a fatbin; make one with nvcc -fatbin", path);
    if (!choose_image(bytes, &best))
        return fail_damaged(path, error);
    if (!best.bytes)
        return INVALID(error, NOWHERE,
                       "the fatbin '%s' holds neither PTX nor machine code; compile without -dlto",
                       path);
    *is_ptx = best.header.kind == KIND_PTX;
    if (best.header.flags & (FLAG_LZ4 | FLAG_ZSTD))
        return decompress(path, &best, image, error);
    text_append(image, best.bytes, best.header.size);
    return true;
}
