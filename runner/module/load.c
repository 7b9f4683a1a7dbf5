// From paths to the bytes, interfaces and declarations of a program's files.
#include <elf.h>
#include <string.h>
#include <sys/stat.h>

#include "base/encoding.h"
#include "base/file.h"
#include "compile/compile.h"
#include "module/cubin.h"
#include "module/fatbin.h"
#include "module/names.h"
#include "module/store.h"
#include "ptx/parse/ascii.h"

// Compilers' APIs count the terminator in the size, so many saved files end in one.
static bool drop_terminators(Text *text)
{
    size_t length = strlen(text_string(text));
    for (size_t i = length; i < text->length; i++) {
        if (text->bytes[i] && text->bytes[i] != '\n' && text->bytes[i] != '\r')
            return false;
    }
    text_truncate(text, length);
    return true;
}

static bool decode(const char *path, Text *text, Error *error)
{
    Text decoded = {0};
    bool is_text = encoding_decode(path, text->bytes, text->length, &decoded, error);
    text_free(text);
    *text = decoded;
    return is_text;
}

// `name` is what messages call the text.
static bool read_ptx(ProgramStore *store, ProgramFile *file, const char *name, Text *text,
                     Error *error)
{
    size_t size_on_disk = text->length;
    bool is_wide = !drop_terminators(text);
    if (is_wide && !decode(file->path, text, error))
        return false;
    file->differs_from_disk |= is_wide || text->length != size_on_disk;
    PtxModule *module = &store->units[file->index].interface;
    bool is_ascii = ptx_is_ascii(text);
    if ((!is_ascii && !ptx_blank_spaces(name, text, error)) ||
        !ptx_module_parse(name, text_string(text), text->length, module, error))
        return false;
    // Only now, for the sake of the paths in .file.
    if (!is_ascii)
        ptx_blank_non_ascii(text);
    file->differs_from_disk |= !is_ascii;
    file->ptx = module;
    if (module->unknown_directive)
        notes_add(&store->notes, NOTE_WARNING,
                  (Location){module->path, module->unknown_directive_line, 0},
                  "the directive %s is unknown to ptxrun, which leaves it to the driver",
                  module->unknown_directive);
    return true;
}

// For PTX that is no file of its own, so that its line numbers are not taken for the file's.
static const char *inner_name(ProgramStore *store, const ProgramFile *file)
{
    return arena_printf(&store->arena, "%s(ptx)", file->path);
}

static bool read_fatbin(ProgramStore *store, ProgramFile *file, Error *error)
{
    Unit *unit = &store->units[file->index];
    FatbinImage image = FATBIN_CUBIN;
    unsigned gpu_arch = store->target.is_gpu ? store->target.arch : 0;
    if (!fatbin_unpack(file->path, &unit->contents, gpu_arch, &unit->unpacked, &image, error))
        return false;
    file->ptx_is_other_code = image == FATBIN_OTHER_PTX;
    if (image == FATBIN_CUBIN)
        return cubin_read(file->path, &unit->unpacked, &unit->interface, error);
    // The driver gets the fatbin, not the text as it is cleaned here.
    bool differs = file->differs_from_disk;
    bool parsed = read_ptx(store, file, inner_name(store, file), &unit->unpacked, error);
    file->differs_from_disk = differs;
    return parsed;
}

// By contents where they tell, since build systems name these files freely.
static ProgramFileKind kind_of(const char *path, const Text *contents)
{
    if (contents->length >= SELFMAG && memcmp(contents->bytes, ELFMAG, SELFMAG) == 0)
        return FILE_CUBIN;
    if (fatbin_has_magic(contents) || path_has_extension(path, ".fatbin"))
        return FILE_FATBIN;
    return path_has_extension(path, ".cubin") ? FILE_CUBIN : FILE_PTX;
}

static bool read_contents(ProgramStore *store, ProgramFile *file, Error *error)
{
    struct stat status;
    // A pipe can be read only once.
    bool is_regular = stat(file->path, &status) == 0 && S_ISREG(status.st_mode);
    store->is_reusable &= is_regular;
    file->differs_from_disk = !is_regular;
    stamps_add(&store->inputs, &store->arena, file->path);
    return file_read(file->path, "module", PTX_MAX_SIZE, &store->units[file->index].contents,
                     error);
}

static bool load_file(ProgramStore *store, ProgramFile *file, Error *error)
{
    Unit *unit = &store->units[file->index];
    if (file->is_compiled) {
        file->differs_from_disk = true;
        file->compiler = store->compiled.compiler;
        return read_ptx(store, file, inner_name(store, file), &unit->contents, error);
    }
    if (!read_contents(store, file, error))
        return false;
    file->kind = kind_of(file->path, &unit->contents);
    if (file->kind == FILE_CUBIN)
        return cubin_read(file->path, &unit->contents, &unit->interface, error);
    if (file->kind == FILE_FATBIN)
        return read_fatbin(store, file, error);
    return read_ptx(store, file, file->path, &unit->contents, error);
}

// Tells whether any of them is a source.
static bool list_files(ProgramStore *store, const ProgramRequest *request)
{
    bool has_source = false;
    store->units = ARENA_ARRAY(&store->arena, Unit, request->path_count);
    for (size_t i = 0; i < request->path_count; i++) {
        ProgramFile *file = LIST_ADD(&store->arena, &store->program.files);
        file->path = arena_string(&store->arena, request->paths[i]);
        file->index = (uint32_t)i;
        file->is_compiled = path_is_source(file->path);
        has_source |= file->is_compiled;
    }
    return has_source;
}

// A template has only the instances that are asked for, so each such name goes to the compiler.
static Compiler *create_compiler(ProgramStore *store, const ProgramRequest *request, Error *error)
{
    Arena *arena = &store->arena;
    CompileSettings settings = {.options = request->options ? request->options : "",
                                .folder = request->folder ? request->folder : ".",
                                .compiler = request->compiler,
                                .arch = store->target.arch,
                                .deadline = request->deadline,
                                .is_linked = request->path_count > 1};
    Map listed = {0};
    for (size_t i = 0; i < request->kernel_count; i++) {
        const char *name = request->kernels[i] ? request->kernels[i] : "";
        char *instance = arena_string(arena, name);
        if (memchr(name, '<', name_length_without_params(name)) && !strchr(instance, '\n') &&
            !map_get(&listed, instance)) {
            map_put(&listed, arena, instance, instance);
            *LIST_ADD(arena, &settings.templates) = instance;
        }
    }
    store->compiled.inputs = &store->inputs;
    Compiler *compiler = compiler_create(arena, &settings, &store->compiled, &store->notes, error);
    for (size_t i = 0; compiler && i < settings.templates.count; i++)
        map_put(&store->instances, arena, settings.templates.items[i],
                &store->compiled.instances[i]);
    return compiler;
}

static bool compile_sources(ProgramStore *store, Error *error)
{
    LIST(SourceFile) sources = {0};
    for (size_t i = 0; i < store->program.files.count; i++) {
        ProgramFile *file = &store->program.files.items[i];
        Unit *unit = &store->units[i];
        if (!file->is_compiled)
            continue;
        if (!read_contents(store, file, error) || !decode(file->path, &unit->contents, error))
            return false;
        unit->source = unit->contents;
        unit->contents = (Text){0};
        *LIST_ADD(&store->arena, &sources) =
            (SourceFile){file->path, text_string(&unit->source), &unit->contents};
    }
    return compiler_run(store->compiler, sources.items, sources.count, error);
}

bool store_load_files(ProgramStore *store, const ProgramRequest *request, Error *error)
{
    if (list_files(store, request)) {
        store->compiler = create_compiler(store, request, error);
        if (!store->compiler || !compile_sources(store, error))
            return false;
    } else if (request->options && request->options[0]) {
        return INVALID(error, NOWHERE,
                       "`options` would do nothing, as it is for compiling .cu files and this "
                       "module has none; name the source in `file`, or remove `options`");
    }
    for (size_t i = 0; i < store->program.files.count; i++) {
        ProgramFile *file = &store->program.files.items[i];
        if (!load_file(store, file, error))
            return false;
        file->bytes = text_string(&store->units[i].contents);
        file->size = store->units[i].contents.length;
        file->arch = store->units[i].interface.arch;
    }
    store->program.unused_macros = store->compiled.unused_macros;
    store->is_reusable &= !store->compiled.has_hidden_inputs;
    return true;
}

// They are listed by signature, as the mangled name of what is private to a file may differ from
// one compilation to the next.
static void read_declarations(ProgramStore *store, const ProgramFile *file)
{
    Unit *unit = &store->units[file->index];
    Arena scratch = {0};
    PtxModule debug = {0};
    const PtxModule *ptx = file->ptx && file->ptx->is_debug ? file->ptx : NULL;
    const char *text =
        !ptx && file->is_compiled
            ? compiler_describe(store->compiler, &scratch, file->path, text_string(&unit->source))
            : NULL;
    if (text &&
        ptx_module_parse(file->path, text, strlen(text), &debug, ARENA_NEW(&scratch, Error)))
        ptx = &debug;
    Declarations all = ptx ? declarations_read(&store->arena, ptx) : (Declarations){0};
    for (size_t i = 0; i < all.count; i++)
        map_put(&unit->declarations, &store->arena,
                name_demangle(&store->arena, all.items[i].name).signature, &all.items[i]);
    unit->has_declarations = true;
    ptx_module_free(&debug);
    arena_free(&scratch);
}

const Declaration *program_find_declaration(const Program *program, const ProgramFile *file,
                                            const char *name)
{
    const Unit *unit = &program->store->units[file->index];
    if (!unit->has_declarations)
        read_declarations(program->store, file);
    Arena scratch = {0};
    const Declaration *found =
        map_get(&unit->declarations, name_demangle(&scratch, name).signature);
    arena_free(&scratch);
    return found;
}
