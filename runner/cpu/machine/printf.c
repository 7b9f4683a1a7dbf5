// A GPU leaves the formatting to the host's C library, one conversion at a time. So does this.
#include "cpu/machine/printf.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/machine/access.h"
#include "cpu/machine/findings.h"

enum {
    MOST_ARGUMENTS = 32, // as on a GPU
    WIDEST_FIELD = 1 << 20,
    LEAST_KEPT = 256 << 20, // bytes a launch
};

typedef struct Printer {
    const Caller *caller;
    uint64_t arguments; // the address of the next
    int taken;
    Text *out;
} Printer;

// One conversion, such as %-8.3lf.
typedef struct Conversion {
    char flags[8];
    int width;
    int precision; // negative for none
    unsigned size; // of an integer
    char letter;
    bool is_foreign; // C has it, and CUDA does not
} Conversion;

static bool read_bytes(const Caller *caller, uint64_t address, void *to, unsigned size)
{
    Access access = {caller->warp, caller->instruction, PTX_GENERIC, size, .reads = true};
    const uint8_t *from = access_lane(&access, caller->lane, address, NULL);
    if (from)
        memcpy(to, from, size);
    return from != NULL;
}

void caller_read_string(const Caller *caller, uint64_t address, size_t limit, Text *out)
{
    Access access = {caller->warp, caller->instruction, PTX_GENERIC, 1, .reads = true};
    Place place;
    if (limit == 0 || !access_locate(&access, caller->lane, address, &place))
        return;
    const char *string = (const char *)place.window->bytes + place.offset;
    uint64_t room = MIN_OF(place.window->size - place.offset, INT32_MAX);
    size_t length = strnlen(string, MIN_OF(limit, room));
    Access characters = access;
    characters.size = (unsigned)length;
    if (length > 0 && !access_range(&characters, caller->lane, address))
        return;
    text_append(out, string, length);
    // The terminator. For a string that has none, this is the fault.
    if (length < limit)
        access_lane(&access, caller->lane, address + length, NULL);
}

static uint64_t take_argument(Printer *printer, unsigned size)
{
    uint64_t value = 0;
    printer->arguments = align_up(printer->arguments, size);
    read_bytes(printer->caller, printer->arguments, &value, size);
    printer->arguments += size;
    printer->taken++;
    return value;
}

static int parse_number(Printer *printer, const char **at)
{
    long value = 0;
    if (**at == '*') {
        ++*at;
        value = (int32_t)take_argument(printer, 4);
    } else {
        for (; **at >= '0' && **at <= '9'; ++*at)
            value = MIN_OF(value * 10 + (**at - '0'), WIDEST_FIELD);
    }
    return (int)MAX_OF(MIN_OF(value, WIDEST_FIELD), -WIDEST_FIELD);
}

// `at` is just past the '%'. Returns the place of the conversion's letter.
static const char *parse_conversion(Printer *printer, const char *at, Conversion *conversion)
{
    *conversion = (Conversion){.precision = -1, .size = 4};
    for (; *at && strchr("-+ #0", *at); at++) {
        if (!strchr(conversion->flags, *at))
            conversion->flags[strlen(conversion->flags)] = *at;
    }
    conversion->width = parse_number(printer, &at);
    if (*at == '.') {
        conversion->is_foreign = *++at == '*';
        conversion->precision = parse_number(printer, &at);
    }
    for (; *at && strchr("hlzjt", *at); at++) {
        conversion->size = *at == 'h' ? MAX_OF(conversion->size / 2, 1) : 8;
        conversion->is_foreign |= conversion->size == 1 || (*at != 'h' && *at != 'l');
    }
    conversion->letter = *at;
    return at;
}

// The format is built here from a checked conversion, and takes a width, a precision and the value.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
#define PRINT_AS(printer, conversion, length, value)                                               \
    do {                                                                                           \
        char format_[24];                                                                          \
        snprintf(format_, sizeof format_, "%%%s*.*%s%c", (conversion)->flags, length,              \
                 (conversion)->letter);                                                            \
        text_printf((printer)->out, format_, (conversion)->width, (conversion)->precision, value); \
    } while (0)

static void print_integer(Printer *printer, const Conversion *conversion)
{
    unsigned unused = 64 - 8 * conversion->size;
    uint64_t value = take_argument(printer, MAX_OF(conversion->size, 4)) << unused;
    bool is_signed = conversion->letter == 'd' || conversion->letter == 'i';
    value = is_signed ? (uint64_t)((int64_t)value >> unused) : value >> unused;
    PRINT_AS(printer, conversion, "ll", (unsigned long long)value);
}

static void print_string(Printer *printer, const Conversion *conversion)
{
    uint64_t address = take_argument(printer, 8);
    Text string = {0};
    if (address)
        caller_read_string(printer->caller, address,
                           conversion->precision < 0 ? SIZE_MAX : (size_t)conversion->precision,
                           &string);
    PRINT_AS(printer, conversion, "", address ? text_string(&string) : "(null)");
    text_free(&string);
}

// Returns false for a letter that is no conversion.
static bool print_conversion(Printer *printer, const Conversion *conversion)
{
    char letter = conversion->letter;
    if (letter && strchr("diouxX", letter)) {
        print_integer(printer, conversion);
    } else if (letter && strchr("fFeEgGaA", letter)) {
        uint64_t bits = take_argument(printer, 8);
        double value;
        memcpy(&value, &bits, sizeof value);
        PRINT_AS(printer, conversion, "", value);
    } else if (letter == 'c') {
        PRINT_AS(printer, conversion, "", (int)(uint8_t)take_argument(printer, 4));
    } else if (letter == 'p') {
        PRINT_AS(printer, conversion, "", (void *)(uintptr_t)take_argument(printer, 8));
    } else if (letter == 's') {
        print_string(printer, conversion);
    } else if (letter == '%') {
        text_add_char(printer->out, '%');
    } else {
        return false;
    }
    return true;
}
#pragma GCC diagnostic pop

// The text here would be right, and would pass an [expect-stdout] that a GPU fails.
static void report_garbage(const Caller *caller, const char *text)
{
    if (caller->warp->block->grid->settings->check)
        report_misuse(caller->warp, caller->instruction, caller->lane, "invalid printf", "%s",
                      text);
    else
        report_warning(caller->warp, caller->instruction, caller->lane, text);
}

static void print_format(Printer *printer, const char *at)
{
    for (const char *percent; (percent = strchr(at, '%'));) {
        text_append(printer->out, at, (size_t)(percent - at));
        Conversion conversion;
        at = parse_conversion(printer, percent + 1, &conversion);
        if (conversion.is_foreign)
            report_garbage(printer->caller,
                           "a GPU prints garbage here: its printf knows neither the lengths hh, z, "
                           "j and t nor a precision of *; use %llu or %d with a cast, and write "
                           "the precision as a number");
        else if (printer->taken >= MOST_ARGUMENTS && conversion.letter != '%')
            report_garbage(printer->caller, "a GPU prints garbage here: its printf takes at most "
                                            "32 arguments; split it into several calls");
        if (print_conversion(printer, &conversion))
            at++;
        else
            text_append(printer->out, percent, (size_t)(at - percent));
    }
    text_add(printer->out, at);
}

static uint64_t most_kept(const Grid *grid)
{
    return MAX_OF(grid->settings->printf_size, LEAST_KEPT);
}

int printf_run(const Caller *caller, uint64_t format, uint64_t arguments)
{
    Block *block = caller->warp->block;
    if (!format || block->is_stopped)
        return -1;
    size_t before = block->printed.length;
    Text text = {0};
    Printer printer = {caller, arguments, .out = &block->printed};
    caller_read_string(caller, format, SIZE_MAX, &text);
    print_format(&printer, text_string(&text));
    text_free(&text);
    size_t size = block->printed.length - before;
    block->issued += size;
    if (block->is_stopped ||
        atomic_fetch_add(&block->grid->printed_size, size) + size > most_kept(block->grid))
        text_truncate(&block->printed, before);
    return printer.taken;
}

bool printf_check_loss(Grid *grid, Error *error)
{
    uint64_t size = atomic_load(&grid->printed_size);
    return size <= most_kept(grid) ||
           UNAVAILABLE(error, NOWHERE,
                       "%s printed %s, and only the first %s are kept; to keep all, add this to "
                       "[module]:\nprintf = %" PRIu64 "MiB",
                       grid->launch->kernel->source_name, byte_size(size).text,
                       byte_size(most_kept(grid)).text, (size >> 20) + 1);
}
