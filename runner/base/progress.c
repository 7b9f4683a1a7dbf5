#include "base/progress.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/encoding.h"

enum { BAR_WIDTH = 24, FIGURES_WIDTH = 24, USUAL_COLUMNS = 80 };
static const double QUIET_SECONDS = 0.5;
static const double REDRAW_SECONDS = 0.1;

struct Progress {
    Text label;
    uint64_t total;
    atomic_uint_fast64_t done;
    double start;
    pthread_mutex_t lock; // for the terminal and the two members below
    double next_draw;
    bool visible;
};

static bool bars_enabled;
static atomic_flag bar_active = ATOMIC_FLAG_INIT;

void progress_enable(bool enabled)
{
    const char *terminal = getenv("TERM");
    bars_enabled =
        enabled && isatty(STDERR_FILENO) && !string_equals(terminal ? terminal : "", "dumb");
}

Progress *progress_start(const char *label, uint64_t total)
{
    if (!bars_enabled || total == 0 || atomic_flag_test_and_set(&bar_active))
        return NULL;
    Progress *progress = memory_alloc(1, sizeof *progress);
    encoding_add_printable(&progress->label, label, strcspn(label, "\t\n"));
    progress->total = total;
    progress->start = clock_now();
    progress->next_draw = progress->start + QUIET_SECONDS;
    pthread_mutex_init(&progress->lock, NULL);
    return progress;
}

// A line that wrapped could not be wiped, so the label gives way on a narrow terminal.
static int label_bytes(const Text *label)
{
    struct winsize window = {0};
    bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    int room = (known ? window.ws_col : USUAL_COLUMNS) - BAR_WIDTH - FIGURES_WIDTH;
    size_t length = MIN_OF(label->length, (size_t)MAX_OF(room, 0));
    while (!utf8_is_valid(text_string(label), length))
        length--;
    return (int)length;
}

static void draw(Progress *progress, uint64_t done, double now)
{
    double share = (double)MIN_OF(done, progress->total) / (double)progress->total;
    char bar[BAR_WIDTH + 1] = {0};
    memset(bar, ' ', BAR_WIDTH);
    memset(bar, '=', (size_t)(share * BAR_WIDTH));
    char left[32] = "";
    if (share >= 0.01)
        snprintf(left, sizeof left, ", %.0f s left", (now - progress->start) * (1 / share - 1));
    fprintf(stderr, "\r%.*s [%s] %d%%%s\033[K", label_bytes(&progress->label),
            text_string(&progress->label), bar, (int)(100 * share), left);
    progress->visible = true;
    progress->next_draw = now + REDRAW_SECONDS;
}

void progress_advance(Progress *progress, uint64_t amount)
{
    if (!progress)
        return;
    uint64_t done = atomic_fetch_add(&progress->done, amount) + amount;
    if (pthread_mutex_trylock(&progress->lock) != 0)
        return;
    double now = clock_now();
    if (now >= progress->next_draw)
        draw(progress, done, now);
    pthread_mutex_unlock(&progress->lock);
}

void progress_hide(Progress *progress)
{
    if (!progress)
        return;
    pthread_mutex_lock(&progress->lock);
    if (progress->visible) {
        fputs("\r\033[K", stderr);
        progress->visible = false;
        progress->next_draw = 0;
    }
    pthread_mutex_unlock(&progress->lock);
}

void progress_finish(Progress *progress)
{
    if (!progress)
        return;
    progress_hide(progress);
    pthread_mutex_destroy(&progress->lock);
    text_free(&progress->label);
    free(progress);
    atomic_flag_clear(&bar_active);
}
