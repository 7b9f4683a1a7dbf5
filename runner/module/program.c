// Opening and releasing programs, and the cache of them.
#include "module/program.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "module/store.h"

enum { CACHED_PROGRAMS = 32, CACHED_BYTES = 256 << 20 };

typedef struct CacheEntry {
    Text key;
    ProgramStore *store;
} CacheEntry;

// The latest entry comes first.
struct ProgramCache {
    CacheEntry entries[CACHED_PROGRAMS + 1];
    size_t count;
};

const Program *program_retain(const Program *program)
{
    atomic_fetch_add(&program->store->references, 1);
    return program;
}

void program_release(const Program *program)
{
    if (!program || atomic_fetch_sub(&program->store->references, 1) > 1)
        return;
    ProgramStore *store = program->store;
    for (size_t i = 0; i < program->files.count; i++) {
        text_free(&store->units[i].contents);
        text_free(&store->units[i].source);
        text_free(&store->units[i].unpacked);
        ptx_verifier_free(store->units[i].verifier);
        ptx_module_free(&store->units[i].interface);
    }
    notes_free(&store->notes);
    arena_free(&store->arena);
    free(store);
}

size_t program_ptx_size(const Program *program)
{
    size_t size = 0;
    for (size_t i = 0; i < program->files.count; i++)
        size += program->files.items[i].ptx ? program->files.items[i].ptx->size : 0;
    return size;
}

static void tell_notes(const ProgramStore *store, Notes *notes)
{
    for (size_t i = 0; i < store->notes.list.count; i++) {
        const Note *note = &store->notes.list.items[i];
        notes_add(notes, note->level, note->where, "%s", note->message);
    }
}

// Reading the declarations may compile a source again, which belongs to this stage.
static void describe_kernels(const Program *program, const ProgramRequest *request, Error *scratch)
{
    if (!program->store->compiler)
        return;
    if (program->kernels.count == 1)
        kernel_read_source(program, program->kernels.items);
    for (size_t i = 0; i < request->kernel_count; i++)
        program_find_kernel(program, request->kernels[i], scratch);
    for (size_t i = 0; i < program->symbols.count; i++) {
        const Symbol *symbol = &program->symbols.items[i];
        if (symbol->space == PTX_CONST && !symbol->type && !symbol->has_initializer)
            program_find_declaration(program, symbol->file, symbol->name);
    }
}

static ProgramStore *build(const ProgramRequest *request, Target target, Error *error)
{
    static atomic_uint_fast64_t serials;
    ProgramStore *store = memory_alloc(1, sizeof *store);
    atomic_init(&store->references, 1);
    store->is_reusable = true;
    store->target = target;
    store->program.store = store;
    store->program.serial = atomic_fetch_add(&serials, 1) + 1;
    store->program.maxregs = request->maxregs;
    if (store_load_files(store, request, error) && store_link(store, error) &&
        store_list_kernels(store, error)) {
        store_list_symbols(store);
        if (request->allow_unresolved || store_check_links(store, error)) {
            describe_kernels(&store->program, request, error);
            return store;
        }
    }
    program_release(&store->program);
    return NULL;
}

static bool has_source(const ProgramRequest *request)
{
    for (size_t i = 0; i < request->path_count; i++) {
        if (path_is_source(request->paths[i]))
            return true;
    }
    return false;
}

// A fatbin is known by its contents, so any file of another name may be one.
static bool needs_target(const ProgramRequest *request)
{
    for (size_t i = 0; i < request->path_count; i++) {
        if (!path_has_extension(request->paths[i], ".ptx") &&
            !path_has_extension(request->paths[i], ".cubin"))
            return true;
    }
    return false;
}

static void add_key_part(Text *key, const char *part)
{
    text_printf(key, "%zu:%s", part ? strlen(part) : 0, part ? part : "");
}

static Text make_key(const ProgramRequest *request, Target target)
{
    Text key = {0};
    text_printf(&key, "%u %d %d %u %d %zu ", target.arch, target.is_gpu, (int)request->compiler,
                request->maxregs, request->allow_unresolved, request->path_count);
    for (size_t i = 0; i < request->path_count; i++)
        add_key_part(&key, request->paths[i]);
    add_key_part(&key, request->options);
    if (has_source(request)) {
        add_key_part(&key, request->folder);
        for (size_t i = 0; i < request->kernel_count; i++)
            add_key_part(&key, request->kernels[i]);
    }
    return key;
}

static size_t store_size(const ProgramStore *store)
{
    size_t size = store->arena.total;
    for (size_t i = 0; i < store->program.files.count; i++) {
        const Unit *unit = &store->units[i];
        size += unit->contents.capacity + unit->unpacked.capacity + unit->interface.arena.total;
    }
    return size;
}

static void drop_entry(CacheEntry *entry)
{
    text_free(&entry->key);
    program_release(&entry->store->program);
}

// Takes the entry out of the cache, with its reference. NULL where there is no current one.
static ProgramStore *take(ProgramCache *cache, const Text *key)
{
    for (size_t i = 0; i < cache->count; i++) {
        CacheEntry entry = cache->entries[i];
        if (!string_equals(text_string(&entry.key), text_string(key)))
            continue;
        cache->count--;
        memmove(&cache->entries[i], &cache->entries[i + 1], (cache->count - i) * sizeof entry);
        if (stamps_are_current(&entry.store->inputs)) {
            text_free(&entry.key);
            return entry.store;
        }
        drop_entry(&entry);
        break;
    }
    return NULL;
}

// The new entry stays, however large it is.
static void insert(ProgramCache *cache, CacheEntry entry)
{
    memmove(&cache->entries[1], &cache->entries[0], cache->count++ * sizeof entry);
    cache->entries[0] = entry;
    size_t kept = 1;
    for (size_t bytes = store_size(entry.store); kept < MIN_OF(cache->count, CACHED_PROGRAMS);
         kept++) {
        bytes += store_size(cache->entries[kept].store);
        if (bytes > CACHED_BYTES)
            break;
    }
    while (cache->count > kept)
        drop_entry(&cache->entries[--cache->count]);
}

const Program *program_open(const ProgramRequest *request, ProgramCache *cache, Notes *notes,
                            Error *error)
{
    Target target = request->ask_target && needs_target(request)
                        ? request->ask_target(request->context)
                        : (Target){0};
    Text key = make_key(request, target);
    ProgramStore *store = cache ? take(cache, &key) : NULL;
    if (!store)
        store = build(request, target, error);
    if (store && cache && store->is_reusable) {
        program_retain(&store->program);
        insert(cache, (CacheEntry){key, store});
    } else {
        text_free(&key);
    }
    if (!store)
        return NULL;
    tell_notes(store, notes);
    return &store->program;
}

ProgramCache *program_cache_create(void)
{
    return memory_alloc(1, sizeof(ProgramCache));
}

void program_cache_end_command(ProgramCache *cache)
{
    size_t kept = 0;
    for (size_t i = 0; i < cache->count; i++) {
        const Stamps *inputs = &cache->entries[i].store->inputs;
        bool must_go = cache->entries[i].store->compiled.missed_cache;
        for (size_t k = 0; k < inputs->count; k++)
            must_go |= inputs->items[k].is_doubtful;
        if (must_go)
            drop_entry(&cache->entries[i]);
        else
            cache->entries[kept++] = cache->entries[i];
    }
    cache->count = kept;
}

void program_cache_free(ProgramCache *cache)
{
    for (size_t i = 0; cache && i < cache->count; i++)
        drop_entry(&cache->entries[i]);
    free(cache);
}

void program_list_inputs(const Program *program, Arena *arena, Strings *paths)
{
    const Stamps *inputs = &program->store->inputs;
    for (size_t i = 0; i < inputs->count; i++) {
        if (inputs->items[i].state.inode)
            *LIST_ADD(arena, paths) = inputs->items[i].path;
    }
}
