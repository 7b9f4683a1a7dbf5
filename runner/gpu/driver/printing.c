#include "gpu/driver/printing.h"

#include <inttypes.h>
#include <string.h>

enum { RECORD_SIZE = 256, RECORD_HEADER = 48, ARGUMENT_SIZE = 8, MOST_ARGUMENTS = 32 };

// The buffer is pinned host memory.
static const uint64_t LARGEST_UNASKED = (uint64_t)2 << 30;

static void add_format(PrintfFormats *formats, const char *format, size_t length)
{
    size_t least_text = 0; // a conversion may give just one byte
    size_t arguments = 0;
    for (size_t i = 0; i < length; i++, least_text++) {
        if (format[i] != '%')
            continue;
        while (++i < length && strchr("#0- +.*123456789lhz", format[i]))
            arguments += format[i] == '*';
        arguments++;
        formats->has_strings |= i < length && format[i] == 's';
    }
    uint64_t size = RECORD_HEADER + length + MIN_OF(arguments, MOST_ARGUMENTS) * ARGUMENT_SIZE;
    formats->call_size = MAX_OF(formats->call_size, align_up(size, RECORD_SIZE));
    if (length > 0 && !memchr(format, '\n', length) &&
        (!formats->shortest_unbroken || least_text < formats->shortest_unbroken))
        formats->shortest_unbroken = least_text;
}

PrintfFormats printf_formats_of(const Program *program)
{
    PrintfFormats formats = {0};
    for (size_t i = 0; i < program->symbols.count; i++) {
        const Symbol *symbol = &program->symbols.items[i];
        const PtxInitializer *initializer = symbol->initializer;
        if (symbol->is_internal && initializer && initializer->size > 0)
            add_format(&formats, (const char *)initializer->bytes,
                       strnlen((const char *)initializer->bytes, initializer->size));
    }
    // Where no format is to be seen, any may be in use.
    return formats.call_size ? formats : (PrintfFormats){RECORD_SIZE, 1, true};
}

uint64_t printf_most_used(const PrintfFormats *formats, const char *text, size_t length)
{
    uint64_t lines = 0;
    for (size_t i = 0; i < length; i++)
        lines += text[i] == '\n';
    uint64_t calls =
        lines + (formats->shortest_unbroken ? (length - lines) / formats->shortest_unbroken : 0);
    // A string may spill over into a further record.
    return calls * formats->call_size + (formats->has_strings ? calls * RECORD_SIZE + length : 0);
}

bool printf_check_room(const Gpu *gpu, const Launch *launch, uint64_t needed, uint64_t *larger,
                       Error *error)
{
    uint64_t size = gpu->asked_limits[CU_LIMIT_PRINTF_FIFO_SIZE];
    if (needed < size || !larger)
        return true;
    // What has come through may be a small part of the whole, so the size grows in large steps.
    uint64_t mebibytes = (MAX_OF(4 * size, needed + needed / 4) >> 20) + 1;
    if (size < LARGEST_UNASKED && needed < LARGEST_UNASKED)
        *larger = MIN_OF(mebibytes << 20, LARGEST_UNASKED);
    return INVALID(error, NOWHERE,
                   "%s prints too much for the GPU's printf buffer of %s, which drops the oldest "
                   "text\nadd this line to [module]: printf = %" PRIu64 " * 2**20",
                   launch->kernel->source_name, byte_size(size).text, mebibytes);
}
