#include "inject/images.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "inject/memory.h"

enum { SMALLEST_PAGE = 4096, LARGEST_IMAGE = 1 << 30 };

static const uint32_t FATBIN_MAGIC = 0xBA55ED50;
static const uint32_t WRAPPER_MAGIC = 0x466243B1;

typedef struct FatbinWrapper {
    uint32_t magic;
    uint32_t version;
    uint64_t fatbin;
} FatbinWrapper;

typedef struct FatbinHeader {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t size;
} FatbinHeader;

static Arena arena;
static LIST(LoadedImage) images;
static uint32_t last_serial;

static bool peek(uint64_t address, void *to, size_t size)
{
    return host_copy((ByteRange){address, size}, to);
}

static size_t elf_size(uint64_t code)
{
    Elf64_Ehdr header;
    if (!peek(code, &header, sizeof header))
        return 0;
    size_t size = MAX_OF(header.e_shoff + (size_t)header.e_shnum * header.e_shentsize,
                         header.e_phoff + (size_t)header.e_phnum * header.e_phentsize);
    Elf64_Shdr *sections = memory_alloc(header.e_shnum + 1U, sizeof *sections);
    peek(code + header.e_shoff, sections, header.e_shnum * sizeof *sections);
    for (size_t i = 0; i < header.e_shnum; i++) {
        if (sections[i].sh_type == SHT_PROGBITS)
            size = MAX_OF(size, sections[i].sh_offset + sections[i].sh_size);
    }
    free(sections);
    return size;
}

static size_t text_size(uint64_t code)
{
    char block[SMALLEST_PAGE];
    for (uint64_t at = code;;) {
        size_t size = sizeof block - at % sizeof block;
        if (!peek(at, block, size))
            return 0;
        if (strnlen(block, size) < size)
            return at - code + strnlen(block, size);
        at += size;
    }
}

// The driver's calls take no size, so it comes from the headers. Stays empty where they are wrong.
static void copy_code(uint64_t code, Text *copy)
{
    FatbinHeader header = {0};
    peek(code, &header, sizeof header);
    size_t size = header.magic == FATBIN_MAGIC            ? header.header_size + header.size
                  : memcmp(&header, ELFMAG, SELFMAG) == 0 ? elf_size(code)
                                                          : text_size(code);
    if (size <= LARGEST_IMAGE)
        read_host((ByteRange){code, size}, copy);
}

static LoadedImage *add_image(const void *owner, bool is_library)
{
    images_remove(owner); // a context that is destroyed takes its modules along without a word
    LoadedImage *image = LIST_ADD(&arena, &images);
    *image = (LoadedImage){.serial = ++last_serial, .owner = owner, .is_library = is_library};
    return image;
}

void images_add(const void *owner, bool is_library, const void *code, bool is_preserved)
{
    LoadedImage *image = add_image(owner, is_library);
    FatbinWrapper wrapper = {0};
    peek((uintptr_t)code, &wrapper, sizeof wrapper);
    // The runtime's fatbins are part of the program's file, and are not read until one is needed.
    if (wrapper.magic == WRAPPER_MAGIC)
        image->address = wrapper.fatbin;
    else if (is_preserved)
        image->address = (uintptr_t)code;
    else
        copy_code((uintptr_t)code, &image->copy);
}

void images_add_file(const void *owner, bool is_library, const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return;
    LoadedImage *image = add_image(owner, is_library);
    char block[BUFSIZ];
    while (!feof(file) && !ferror(file))
        text_append(&image->copy, block, fread(block, 1, sizeof block, file));
    fclose(file);
}

static LoadedImage *find_owned(const void *owner)
{
    for (size_t i = images.count; i > 0; i--) {
        if (images.items[i - 1].owner == owner)
            return &images.items[i - 1];
    }
    return NULL;
}

void images_note_use(CUlibrary library)
{
    LoadedImage *image = find_owned(library);
    if (image)
        image->is_used = true;
}

void images_remove(const void *owner)
{
    LoadedImage *image = find_owned(owner);
    if (!image)
        return;
    text_free(&image->copy);
    *image = images.items[--images.count];
}

CUfunction function_of_handle(void *handle)
{
    CUmodule module = NULL;
    CUfunction function = NULL;
    if (cuda.cuFuncGetModule(&module, handle) == CUDA_SUCCESS)
        return handle;
    return cuda.cuKernelGetFunction(&function, handle) == CUDA_SUCCESS ? function : NULL;
}

static LoadedImage *find_library(CUmodule module, bool is_used)
{
    for (size_t i = images.count; i > 0; i--) {
        LoadedImage *image = &images.items[i - 1];
        CUmodule own = NULL;
        if (image->is_library && image->is_used == is_used &&
            cuda.cuLibraryGetModule(&own, (CUlibrary)image->owner) == CUDA_SUCCESS && own == module)
            return image;
    }
    return NULL;
}

const LoadedImage *image_of_function(CUfunction function)
{
    CUmodule module = NULL;
    if (cuda.cuFuncGetModule(&module, function) != CUDA_SUCCESS)
        return NULL;
    // Asking a library for its module loads it, so those that are in use come first.
    LoadedImage *image = find_owned(module);
    image = image ? image : find_library(module, true);
    image = image ? image : find_library(module, false);
    if (!image)
        return NULL;
    image->is_used = true;
    return image;
}

void image_read(const LoadedImage *image, Text *out)
{
    if (image->address)
        copy_code(image->address, out);
    else
        text_append(out, text_string(&image->copy), image->copy.length);
}
