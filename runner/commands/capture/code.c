#include "commands/capture/code.h"

#include <dirent.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "module/fatbin.h"

const char *const CODE_EXTENSIONS[] = {
    [CODE_PTX] = ".ptx", [CODE_CUBIN] = ".cubin", [CODE_METADATA] = ".json", [CODE_IR] = ".ttir"};

const Blob *code_fetch_image(CodeCache *cache, Peer *peer, const OfferedLaunch *launch,
                             uint32_t step, Error *error)
{
    const uint32_t *serial = &launch->steps[step].record.image;
    const Blob *blob = map_get_slice(&peer->images, (const char *)serial, sizeof *serial);
    if (blob)
        return blob;
    const Text *image = peer_ask(peer, REQUEST_IMAGE, &step, sizeof step);
    if (image->length == 0) {
        error_set(error, STATUS_UNAVAILABLE, NOWHERE,
                  "its code was not loaded through the driver's public calls");
        return NULL;
    }
    blob = store_put(cache->store, image->bytes, image->length, error);
    map_put_slice(&peer->images, &cache->arena, arena_copy(&cache->arena, serial, sizeof *serial),
                  sizeof *serial, (void *)blob);
    return blob;
}

static bool keep(CodeCache *cache, CapturedCode *code, CodeFile kind, const Text *bytes,
                 Error *error)
{
    size_t size = kind == CODE_PTX ? strlen(text_string(bytes)) : bytes->length;
    code->files[kind] = store_put(cache->store, text_string(bytes), size, error);
    return code->files[kind] != NULL;
}

// PTX for a newer GPU than this one, which some libraries carry, is not the code that ran.
static bool fits_gpu(const Text *ptx, unsigned arch)
{
    static const char TARGET[] = ".target sm_";
    const char *target = strstr(text_string(ptx), TARGET);
    return !target || strtoul(target + strlen(TARGET), NULL, 10) <= arch;
}

static bool unpack(CodeCache *cache, CapturedCode *code, const Text *fatbin, unsigned arch,
                   Error *error)
{
    static const char NAME[] = "of the program";
    Text ptx = {0};
    Text cubin = {0};
    FatbinImage kind = FATBIN_CUBIN;
    bool ok =
        fatbin_unpack(NAME, fatbin, arch, &ptx, &kind, error) &&
        fatbin_unpack_cubin(NAME, fatbin, arch, &cubin, error) &&
        (!cubin.length || keep(cache, code, CODE_CUBIN, &cubin, error)) &&
        (kind == FATBIN_CUBIN || !fits_gpu(&ptx, arch) || keep(cache, code, CODE_PTX, &ptx, error));
    text_free(&ptx);
    text_free(&cubin);
    return ok;
}

// As the program has it now: torch.compile sets its own.
static const char *triton_cache(Arena *arena, Peer *peer)
{
    const char *folder = peer_environment(peer, arena, "TRITON_CACHE_DIR");
    const char *home = peer_environment(peer, arena, "TRITON_HOME");
    home = home ? home : peer_environment(peer, arena, "HOME");
    return folder || !home ? folder : path_join(arena, home, ".triton/cache");
}

static bool read_beside(const char *stem, CodeFile kind, Text *contents, Error *scratch)
{
    Text path = {0};
    text_printf(&path, "%s%s", stem, CODE_EXTENSIONS[kind]);
    text_truncate(contents, 0);
    bool is_read = file_read(path.bytes, "file", PTX_MAX_SIZE, contents, scratch);
    text_free(&path);
    return is_read;
}

// Triton loads a cubin, and keeps it in a folder of its cache with the PTX that it was made from.
static bool add_triton_files(CodeCache *cache, CapturedCode *code, Peer *peer, const char *kernel,
                             const Text *cubin, Error *error)
{
    Arena arena = {0};
    Text contents = {0};
    const char *root = triton_cache(&arena, peer);
    DIR *folders = root ? opendir(root) : NULL;
    const char *found = NULL;
    for (struct dirent *entry = NULL; folders && !found && (entry = readdir(folders));) {
        const char *stem = arena_printf(&arena, "%s/%s/%s", root, entry->d_name, kernel);
        if (read_beside(stem, CODE_CUBIN, &contents, error) && contents.length >= cubin->length &&
            memcmp(contents.bytes, cubin->bytes, cubin->length) == 0)
            found = stem;
    }
    bool ok = true;
    for (CodeFile kind = 0; ok && found && kind < CODE_FILE_COUNT; kind++)
        ok = kind == CODE_CUBIN || !read_beside(found, kind, &contents, error) ||
             keep(cache, code, kind, &contents, error);
    if (folders)
        closedir(folders);
    text_free(&contents);
    arena_free(&arena);
    return ok;
}

static bool open_program(CodeCache *cache, CapturedCode *code, Error *error)
{
    Arena *arena = &cache->arena;
    CaseFiles files = {0};
    for (CodeFile kind = 0; kind < CODE_FILE_COUNT; kind++) {
        if (code->files[kind])
            *LIST_ADD(arena, &files) = (CaseFile){
                arena_printf(arena, "module%s", CODE_EXTENSIONS[kind]), code->files[kind]};
    }
    if (files.count == 0)
        return UNAVAILABLE(error, NOWHERE, "its fatbin has no code for this GPU");
    const char *folder = store_assemble(cache->store, &files, error);
    const char *path = folder ? path_join(arena, folder, files.items[0].name) : NULL;
    code->program =
        path ? program_open(&(ProgramRequest){.paths = &path, .path_count = 1}, NULL, NULL, error)
             : NULL;
    return code->program != NULL;
}

static bool split_image(CodeCache *cache, CapturedCode *code, Peer *peer, const Blob *blob,
                        const OfferedLaunch *launch, uint32_t step, Error *error)
{
    unsigned char *bytes = blob_read(blob, error);
    if (!bytes)
        return false;
    Text image = {0};
    text_append(&image, (const char *)bytes, blob->size);
    free(bytes);
    bool ok = false;
    if (fatbin_has_magic(&image))
        ok = unpack(cache, code, &image, launch->offer.arch, error);
    else if (string_starts_with(image.bytes, ELFMAG))
        ok = keep(cache, code, CODE_CUBIN, &image, error) &&
             add_triton_files(cache, code, peer, launch->steps[step].name, &image, error);
    else
        ok = keep(cache, code, CODE_PTX, &image, error);
    text_free(&image);
    return ok;
}

const CapturedCode *code_open(CodeCache *cache, Peer *peer, const OfferedLaunch *launch,
                              uint32_t step, Error *error)
{
    const Blob *image = code_fetch_image(cache, peer, launch, step, error);
    CapturedCode *code = image ? map_get(&cache->by_image, image->path) : NULL;
    if (!image || code)
        return code;
    code = ARENA_NEW(&cache->arena, CapturedCode);
    if (!split_image(cache, code, peer, image, launch, step, error))
        return NULL;
    // The PTX of relocatable code may lack what the linked cubin has.
    if (!open_program(cache, code, error)) {
        code->files[CODE_PTX] = NULL;
        if (!code->files[CODE_CUBIN] || !open_program(cache, code, error))
            return NULL;
    }
    map_put(&cache->by_image, &cache->arena, image->path, code);
    *LIST_ADD(&cache->arena, &cache->all) = code;
    return code;
}

void code_cache_free(CodeCache *cache)
{
    for (size_t i = 0; i < cache->all.count; i++)
        program_release(cache->all.items[i]->program);
    arena_free(&cache->arena);
}
