#include "cli/flags.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "commands/capture/choice.h"

enum { LARGEST_COUNT = 1000000, MOST_SECONDS = 1000000000 };

static bool store_switch(void *member, const char *text, Arena *arena, Error *error)
{
    (void)text, (void)arena, (void)error;
    *(bool *)member = true;
    return true;
}

static bool store_text(void *member, const char *text, Arena *arena, Error *error)
{
    (void)arena;
    *(const char **)member = text;
    return *text || INVALID(error, NOWHERE, "a value");
}

// The same text twice counts once.
static bool store_texts(void *member, const char *text, Arena *arena, Error *error)
{
    Strings *list = member;
    for (size_t i = 0; i < list->count; i++) {
        if (string_equals(list->items[i], text))
            return true;
    }
    return store_text(LIST_ADD(arena, list), text, arena, error);
}

static bool store_pair(void *member, const char *text, Arena *arena, Error *error)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return INVALID(error, NOWHERE, "a name, '=' and a value, with no space between");
    *LIST_ADD(arena, (Assignments *)member) =
        (Assignment){arena_slice(arena, text, (size_t)(equals - text)), equals + 1};
    return true;
}

// As for a compiler, the last value of a name wins.
static bool store_assignment(void *member, const char *text, Arena *arena, Error *error)
{
    Assignments *list = member;
    if (!store_pair(list, text, arena, error))
        return false;
    const Assignment *last = &list->items[list->count - 1];
    for (Assignment *earlier = list->items; earlier < last; earlier++) {
        if (string_equals(earlier->name, last->name)) {
            *earlier = *last;
            list->count--;
            break;
        }
    }
    return true;
}

static bool store_seconds(void *member, const char *text, Arena *arena, Error *error)
{
    (void)arena;
    char *end = NULL;
    double seconds = strtod(text, &end);
    *(double *)member = seconds;
    return (!*end && seconds > 0 && seconds <= MOST_SECONDS) ||
           INVALID(error, NOWHERE, "a number of seconds above 0, such as 30 or 0.5");
}

// Reads a whole number from 1 up, which `stop` must follow. NULL, or what comes after `stop`.
static const char *read_count(const char *text, char stop, unsigned *count)
{
    char *end = NULL;
    unsigned long value = strtoul(text, &end, 10);
    *count = (unsigned)value;
    bool ok = isdigit((unsigned char)*text) && *end == stop && value >= 1 && value <= LARGEST_COUNT;
    return ok ? end + 1 : NULL;
}

static bool store_count(void *member, const char *text, Arena *arena, Error *error)
{
    (void)arena;
    return read_count(text, '\0', member) ||
           INVALID(error, NOWHERE, "a whole number from 1 to %d", LARGEST_COUNT);
}

static bool store_shard(void *member, const char *text, Arena *arena, Error *error)
{
    (void)arena;
    Shard *shard = member;
    const char *rest = read_count(text, '/', &shard->index);
    return (rest && read_count(rest, '\0', &shard->count) && shard->index <= shard->count) ||
           INVALID(error, NOWHERE, "K/N with K from 1 to N, such as 1/4");
}

static bool store_ordinals(void *member, const char *text, Arena *arena, Error *error)
{
    return ordinals_parse(text, arena, member, error);
}

// "512MiB", "2G", "1.5 GB": each unit is a power of 1024.
static bool store_size(void *member, const char *text, Arena *arena, Error *error)
{
    (void)arena;
    static const char UNITS[] = "KMGT";
    char *end = NULL;
    double size = strtod(text, &end);
    end += *end == ' ';
    const char *unit = *end ? strchr(UNITS, toupper((unsigned char)*end)) : NULL;
    if (unit)
        size *= (double)(1ULL << 10 * (unit - UNITS + 1));
    end += unit != NULL;
    bool ok = size >= 1 && size < 1e18 &&
              (!*end || strcasecmp(end, "B") == 0 || (unit && strcasecmp(end, "iB") == 0));
    *(uint64_t *)member = ok ? (uint64_t)size : 0;
    return ok || INVALID(error, NOWHERE, "a size such as 512MiB or 2GiB");
}

static bool store_seed(void *member, const char *text, Arena *arena, Error *error)
{
    (void)arena;
    char *end = NULL;
    errno = 0;
    *(uint64_t *)member = strtoull(text, &end, 10);
    return (isdigit((unsigned char)*text) && !*end && errno == 0) ||
           INVALID(error, NOWHERE, "a whole number from 0 up");
}

// A count and a time may both be given, as two flags.
static bool store_budget(void *member, const char *text, Arena *arena, Error *error)
{
    static const struct {
        const char *name;
        double seconds;
    } UNITS[] = {{"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
    (void)arena;
    Budget *budget = member;
    char *unit = NULL;
    double amount = strtod(text, &unit);
    for (size_t i = 0; i < COUNT_OF(UNITS); i++) {
        double seconds = amount * UNITS[i].seconds;
        if (string_equals(unit, UNITS[i].name) && seconds > 0 && seconds <= MOST_SECONDS) {
            budget->seconds = seconds;
            return true;
        }
    }
    return read_count(text, '\0', &budget->count) ||
           INVALID(error, NOWHERE,
                   "a number of combinations, such as 200, or a time, such as 90s, 10m or 1h");
}

#define AT(member) offsetof(Arguments, member)

// clang-format off
const Flag FLAGS[] = {
    {"print", 0, "NAME", COMMAND_RUN, store_texts, AT(run.prints), "print a buffer, a symbol or a __shared__ array (NAME@BLOCK)"},
    {"save", 0, "NAME=FILE", COMMAND_RUN, store_pair, AT(run.saves), "write one to a file; -:npy is standard output"},
    {"counts", 0, NULL, COMMAND_RUN, store_switch, AT(run.counts), "count sectors, bank conflicts and more, by source line"},
    {"trace", 0, "THREAD", COMMAND_RUN, store_text, AT(run.trace), "follow 'block 1 thread 77', or the writer of 'y[333]'"},
    {"trace-limit", 0, "N", COMMAND_RUN, store_count, AT(run.trace_limit), "the most steps of it to show; by default 200"},
    {"dry-run", 0, NULL, COMMAND_RUN, store_switch, AT(run.dry_run), "check the spec and show the plan, with no device"},

    {"jobs", 'j', "N", COMMAND_TEST, store_count, AT(suite.jobs), "workers; by default one a GPU, or one a core"},
    {"filter", 0, "GLOB", COMMAND_TEST, store_texts, AT(suite.filters), "only the cases whose name matches"},
    {"tag", 0, "TAG", COMMAND_TEST, store_texts, AT(suite.tags), "only the cases that have this tag"},
    {"shard", 0, "K/N", COMMAND_TEST, store_shard, AT(suite.shard), "only part K of N, counting from 1"},
    {"list", 0, NULL, COMMAND_TEST | COMMAND_CAPTURE, store_switch, AT(suite.list), "only name the cases, or the launches"},
    {"junit", 0, "FILE", COMMAND_TEST, store_text, AT(suite.junit), "write the results as JUnit XML"},
    {"update", 0, NULL, COMMAND_TEST, store_switch, AT(suite.update), "record the files of `equals = golden(...)`"},
    {"no-skip", 0, NULL, COMMAND_TEST, store_switch, AT(suite.no_skip), "count a skipped case as failed"},

    {"options", 0, "TEXT", COMMAND_INSPECT | COMMAND_INIT, store_text, AT(compile_options), "for compiling .cu files, as in [module]"},

    {"sweep", 0, "VAR=A,B,...", COMMAND_BENCH, store_pair, AT(bench.sweeps), "time each of these values of a var"},
    {"budget", 0, "LIMIT", COMMAND_BENCH, store_budget, AT(bench.budget), "search: try at most 200 combinations, say, or for 90s"},
    {"seed", 0, "N", COMMAND_BENCH, store_seed, AT(bench.seed), "of that search; by default 0"},
    {"resume", 0, NULL, COMMAND_BENCH, store_switch, AT(bench.resume), "go on from the results of an earlier run"},
    {"hot", 0, NULL, COMMAND_BENCH, store_switch, AT(bench.timing.hot), "back to back: no cache flush, no buffers restored"},
    {"max-time", 0, "SECONDS", COMMAND_BENCH, store_seconds, AT(bench.timing.max_time), "the most to sample a combination for; by default 1"},
    {"samples", 0, "N", COMMAND_BENCH, store_count, AT(bench.timing.samples), "take exactly this many samples"},
    {"profile", 0, NULL, COMMAND_BENCH, store_switch, AT(bench.timing.profile), "for use under a profiler: plain launches, one process"},
    {"csv", 0, "FILE", COMMAND_BENCH, store_text, AT(bench.csv), "write the results as CSV"},
    {"plot", 0, "FILE.svg", COMMAND_BENCH, store_text, AT(bench.plot), "plot the results"},
    {"baseline", 0, "FILE.json", COMMAND_BENCH, store_text, AT(bench.baseline), "compare with an earlier `bench --json`"},
    {"max-slowdown", 0, "PERCENT", COMMAND_BENCH, store_text, AT(bench.max_slowdown), "what the baseline tolerates; by default 5%"},

    {"kernel", 0, "GLOB", COMMAND_CAPTURE, store_texts, AT(capture.kernels), "only the launches of kernels whose name matches"},
    {"launch", 0, "N,N-M,...", COMMAND_CAPTURE, store_ordinals, AT(capture.ordinals), "only these of them, counting from 1"},
    {"count", 0, "N", COMMAND_CAPTURE, store_count, AT(capture.count), "stop after so many"},
    {"all", 0, NULL, COMMAND_CAPTURE, store_switch, AT(capture.takes_repeats), "every launch, not only the first of each kernel and shape"},
    {"max-size", 0, "SIZE", COMMAND_CAPTURE, store_size, AT(capture.max_size), "the most memory that a launch may reach; by default 1GiB"},
    {"max-total", 0, "SIZE", COMMAND_CAPTURE, store_size, AT(capture.max_total), "the most to write in all; by default 16GiB"},
    {"max-wait", 0, "SECONDS", COMMAND_CAPTURE, store_seconds, AT(capture.max_wait), "the longest to hold the program back for a kernel; by default 10"},

    {"define", 'D', "NAME=VALUE", COMMANDS_THAT_RUN, store_assignment, AT(run.defines), "override a var of the spec"},
    {"device", 0, "DEVICE", COMMANDS_ALL, store_text, AT(device_name), "auto, cpu, gpu or gpu:N; by default PTXRUN_DEVICE, then auto"},
    {"check", 0, NULL, COMMANDS_THAT_RUN, store_switch, AT(run.check), "check for faults even where the spec says check = false"},
    {"no-check", 0, NULL, COMMANDS_THAT_RUN, store_switch, AT(run.no_check), "do not check memory accesses or look for races"},
    {"strict", 0, NULL, COMMANDS_THAT_RUN | COMMAND_CAPTURE, store_switch, AT(run.strict), "fail on a warning, and report harmless races too"},
    {"allow-host", 0, NULL, COMMANDS_THAT_RUN, store_switch, AT(run.allow_host), "let [host] steps run their code on this machine"},
    {"no-rerun", 0, NULL, COMMAND_RUN | COMMAND_TEST, store_switch, AT(no_rerun), "after a GPU fault, do not run again with checks to explain it"},
    {"timeout", 0, "SECONDS", COMMANDS_ALL & ~COMMAND_WARM, store_seconds, AT(run.timeout), "give up after this long"},
    {"out-dir", 0, "DIR", COMMANDS_THAT_RUN | COMMAND_CAPTURE, store_text, AT(run.out_dir), "the folder for the files that a spec or a capture writes"},
    {"json", 0, NULL, COMMANDS_ALL & ~COMMAND_WARM, store_switch, AT(json), "print one JSON object, and nothing else"},
    {"quiet", 'q', NULL, COMMANDS_ALL, store_switch, AT(quiet), "tell only of what went wrong"},
    {"verbose", 'v', NULL, COMMANDS_ALL, store_switch, AT(verbose), "tell more"},
    {"help", 'h', NULL, COMMANDS_ALL, store_switch, AT(help), "show this help"},
    {"version", 0, NULL, COMMANDS_ALL, store_switch, AT(version), "show the version"},
};
// clang-format on

const size_t FLAG_COUNT = COUNT_OF(FLAGS);
