#include "host/native.h"

#include <dlfcn.h>
#include <errno.h>
#include <ffi.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "compile/subprocess.h"
#include "host/function.h"
#include "host/region.h"
#include "value/type.h"

static char *region;

static _Noreturn void give_up(const char *what, const char *why)
{
    fprintf(stderr, "cannot %s: %s\n", what, why);
    if (region)
        ((RegionHeader *)region)->outcome = CALL_UNAVAILABLE;
    _exit(EXIT_FAILURE);
}

// The handler is reset by then, so the repeated access ends the process.
static void note_bad_access(int signal_number, siginfo_t *info, void *context)
{
    (void)context;
    *(RegionHeader *)region =
        (RegionHeader){CALL_BAD_ACCESS, (uintptr_t)info->si_addr - (uintptr_t)region};
    raise(signal_number);
}

static size_t number_at(const json_t *array, size_t index)
{
    return (size_t)json_integer_value(json_array_get(array, index));
}

static size_t number_called(const json_t *object, const char *name)
{
    return (size_t)json_integer_value(json_object_get(object, name));
}

static void prepare_region(const json_t *request)
{
    const json_t *pointers = json_object_get(request, "pointers");
    for (size_t i = 0; i < json_array_size(pointers); i++) {
        uintptr_t pointer = 0;
        memcpy(&pointer, region + number_at(pointers, i), sizeof pointer);
        pointer += (uintptr_t)region;
        memcpy(region + number_at(pointers, i), &pointer, sizeof pointer);
    }
    const json_t *ranges = json_object_get(request, "protect");
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        const json_t *range = json_array_get(ranges, i);
        if (mprotect(region + number_at(range, 0), number_at(range, 1),
                     json_is_true(json_array_get(range, 2)) ? PROT_READ : PROT_NONE) != 0)
            give_up("guard the buffers", strerror(errno));
    }
    struct sigaction action = {.sa_sigaction = note_bad_access,
                               .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND)};
    sigaction(SIGSEGV, &action, NULL);
}

// dlopen takes only a path, so the library gets a file of its own, in memory.
static void *load_function(const json_t *place)
{
    int file = memfd_create("ptxrun-host-library", 0);
    size_t size = number_at(place, 1);
    if (file < 0 || write(file, region + number_at(place, 0), size) != (ssize_t)size)
        give_up("keep the function's library in memory", strerror(errno));
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *const *address = library ? (void *const *)dlsym(library, HOST_ADDRESS_SYMBOL) : NULL;
    if (!address)
        give_up("load the function", dlerror());
    return *address;
}

// The narrow floats are structs around an integer in C++, and are passed as that.
static ffi_type *scalar_type(const json_t *name)
{
    static ffi_type *const INTEGERS[][sizeof(uint64_t) + 1] = {{[1] = &ffi_type_uint8,
                                                                [2] = &ffi_type_uint16,
                                                                [4] = &ffi_type_uint32,
                                                                [8] = &ffi_type_uint64},
                                                               {[1] = &ffi_type_sint8,
                                                                [2] = &ffi_type_sint16,
                                                                [4] = &ffi_type_sint32,
                                                                [8] = &ffi_type_sint64}};
    Scalar scalar = type_find_builtin(json_string_value(name))->leaves[0].scalar;
    const ScalarInfo *info = scalar_info(scalar);
    if (scalar == SCALAR_F32 || scalar == SCALAR_F64)
        return scalar == SCALAR_F32 ? &ffi_type_float : &ffi_type_double;
    return INTEGERS[info->is_signed && !info->is_real][info->size];
}

static ffi_type *type_of(Arena *arena, const json_t *value)
{
    const json_t *type = json_object_get(value, "type");
    if (!json_is_object(type))
        return type ? scalar_type(type) : &ffi_type_void;
    const json_t *scalars = json_object_get(type, "scalars");
    ffi_type *made = ARENA_NEW(arena, ffi_type);
    *made =
        (ffi_type){number_called(type, "size"), (unsigned short)number_called(type, "alignment"),
                   FFI_TYPE_STRUCT, ARENA_ARRAY(arena, ffi_type *, json_array_size(scalars) + 1)};
    for (size_t i = 0; i < json_array_size(scalars); i++)
        made->elements[i] = scalar_type(json_array_get(scalars, i));
    return made;
}

static void call(const json_t *request, void *address)
{
    Arena arena = {0};
    const json_t *arguments = json_object_get(request, "arguments");
    const json_t *result = json_object_get(request, "result");
    size_t count = json_array_size(arguments);
    ffi_type **types = ARENA_ARRAY(&arena, ffi_type *, count + 1);
    void **values = ARENA_ARRAY(&arena, void *, count + 1);
    for (size_t i = 0; i < count; i++) {
        types[i] = type_of(&arena, json_array_get(arguments, i));
        values[i] = region + number_called(json_array_get(arguments, i), "at");
    }
    ffi_type *returned = type_of(&arena, result);
    ffi_cif interface;
    if (ffi_prep_cif(&interface, FFI_DEFAULT_ABI, (unsigned)count, returned, types) != FFI_OK)
        give_up("call the function", "libffi refuses its signature");
    void (*function)(void) = NULL;
    memcpy((void *)&function, (void *)&address, sizeof function);
    // libffi widens a small integer.
    void *room = arena_alloc(&arena, 1, returned->size + sizeof(ffi_arg));
    ffi_call(&interface, function, room, values);
    if (json_is_object(result))
        memcpy(region + number_called(result, "at"), room, returned->size);
    arena_free(&arena);
}

void native_call_and_exit(const char *argument)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    setvbuf(stdout, NULL, _IOLBF, 0); // so that a crash keeps what was printed
    off_t size = lseek(PASSED_DESCRIPTOR, 0, SEEK_END);
    void *mapped =
        mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, PASSED_DESCRIPTOR, 0);
    if (mapped == MAP_FAILED)
        give_up("map the buffers", strerror(errno));
    region = mapped;
    size_t start = strtoull(argument, NULL, 10);
    json_t *request = json_loadb(region + start, (size_t)size - start, 0, NULL);
    if (number_called(request, "parent") != (size_t)getppid())
        _exit(EXIT_FAILURE);
    prepare_region(request);
    call(request, load_function(json_object_get(request, "library")));
    json_decref(request);
    fflush(NULL);
    ((RegionHeader *)region)->outcome = CALL_RETURNED;
    _exit(EXIT_SUCCESS);
}
