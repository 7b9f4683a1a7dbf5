#include "inject/images.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

static const uint32_t FATBIN_MAGIC = 0xBA55ED50;
static const uint32_t WRAPPER_MAGIC = 0x466243B1;

typedef struct FatbinWrapper {
    uint32_t magic;
    uint32_t version;
    const void *fatbin;
} FatbinWrapper;

typedef struct FatbinHeader {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t size;
} FatbinHeader;

static Arena arena;
static LIST(Image) images;
static uint32_t last_serial;

// PTX may be shorter than a magic number, which has no zero byte.
static bool has_magic(const void *code, uint32_t magic)
{
    return strncmp(code, (const char *)&magic, sizeof magic) == 0;
}

static size_t elf_size(const char *code)
{
    Elf64_Ehdr header;
    memcpy(&header, code, sizeof header);
    size_t size = MAX_OF(header.e_shoff + (size_t)header.e_shnum * header.e_shentsize,
                         header.e_phoff + (size_t)header.e_phnum * header.e_phentsize);
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section;
        memcpy(&section, code + header.e_shoff + i * header.e_shentsize, sizeof section);
        if (section.sh_type == SHT_PROGBITS)
            size = MAX_OF(size, section.sh_offset + section.sh_size);
    }
    return size;
}

// The driver's calls take no size. It has accepted this code, so the headers can be trusted.
static size_t code_size(const char *code)
{
    if (strncmp(code, ELFMAG, SELFMAG) == 0)
        return elf_size(code);
    if (!has_magic(code, FATBIN_MAGIC))
        return strlen(code);
    FatbinHeader header;
    memcpy(&header, code, sizeof header);
    return header.header_size + header.size;
}

static Image *add_image(const void *owner, bool is_library)
{
    images_remove(owner); // a context that is destroyed takes its modules along without a word
    Image *image = LIST_ADD(&arena, &images);
    *image = (Image){.serial = ++last_serial, .owner = owner, .is_library = is_library};
    return image;
}

void images_add(const void *owner, bool is_library, const void *code, bool is_preserved)
{
    Image *image = add_image(owner, is_library);
    // The runtime's fatbins are part of the program's file, and are not read until one is needed.
    if (has_magic(code, WRAPPER_MAGIC)) {
        image->bytes = ((const FatbinWrapper *)code)->fatbin;
    } else if (is_preserved) {
        image->bytes = code;
    } else {
        text_append(&image->copy, code, code_size(code));
        image->bytes = image->copy.bytes;
    }
}

void images_add_file(const void *owner, bool is_library, const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return;
    Image *image = add_image(owner, is_library);
    char block[BUFSIZ];
    while (!feof(file) && !ferror(file))
        text_append(&image->copy, block, fread(block, 1, sizeof block, file));
    fclose(file);
    image->bytes = text_string(&image->copy);
    image->size = image->copy.length;
}

static Image *find_owned(const void *owner)
{
    for (size_t i = images.count; i > 0; i--) {
        if (images.items[i - 1].owner == owner)
            return &images.items[i - 1];
    }
    return NULL;
}

void images_note_use(CUlibrary library)
{
    Image *image = find_owned(library);
    if (image)
        image->is_used = true;
}

void images_remove(const void *owner)
{
    Image *image = find_owned(owner);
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

static Image *find_library(CUmodule module, bool is_used)
{
    for (size_t i = images.count; i > 0; i--) {
        Image *image = &images.items[i - 1];
        CUmodule own = NULL;
        if (image->is_library && image->is_used == is_used &&
            cuda.cuLibraryGetModule(&own, (CUlibrary)image->owner) == CUDA_SUCCESS && own == module)
            return image;
    }
    return NULL;
}

const Image *image_of_function(CUfunction function)
{
    CUmodule module = NULL;
    if (cuda.cuFuncGetModule(&module, function) != CUDA_SUCCESS)
        return NULL;
    // Asking a library for its module loads it, so those that are in use come first.
    Image *image = find_owned(module);
    image = image ? image : find_library(module, true);
    image = image ? image : find_library(module, false);
    if (!image)
        return NULL;
    image->is_used = true;
    image->size = image->size ? image->size : code_size(image->bytes);
    return image;
}
