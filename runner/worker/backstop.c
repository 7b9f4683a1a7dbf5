#include "worker/backstop.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/litter.h"

// In seconds. The first is for work to notice its deadline, and the second for work that has
// noticed to report: a kernel may have printed a gigabyte.
static const double GRACE = 0.5;
static const double WIND_UP = 5;
// `timeout` and a terminal may each deliver one signal twice. Later than this, another is meant.
static const double ECHO = 1;

typedef enum BackstopState { BACKSTOP_IDLE, BACKSTOP_ARMED, BACKSTOP_FIRED } BackstopState;

static _Atomic BackstopState state;
static LastWords last_words[2]; // the handler's to read while armed
static atomic_bool is_winding_up;

static atomic_int caught_signal;
static double caught_at;
static bool waits_after_signal;

static void start_timer(double seconds)
{
    time_t whole = (time_t)seconds;
    struct itimerval timer = {.it_value = {whole, (suseconds_t)((seconds - (double)whole) * 1e6)}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

static void die_of(int signal_number)
{
    litter_remove_all();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
    _exit(128 + signal_number);
}

static void give_up(void)
{
    BackstopState was = BACKSTOP_ARMED;
    if (!atomic_compare_exchange_strong(&state, &was, BACKSTOP_FIRED) && was == BACKSTOP_IDLE)
        return;
    litter_remove_all();
    // The streams may be what is stuck. Then this is called again, and writes nothing.
    start_timer(GRACE);
    for (size_t i = 0; was == BACKSTOP_ARMED && i < COUNT_OF(last_words); i++)
        (void)!write(last_words[i].descriptor, last_words[i].text.bytes, last_words[i].text.length);
    _exit(STATUS_TIMEOUT);
}

static void on_timer(int signal_number)
{
    (void)signal_number;
    int saved = errno;
    if (deadlines_take_notice() && !atomic_exchange(&is_winding_up, true))
        start_timer(WIND_UP);
    else if (caught_signal)
        die_of(caught_signal);
    else
        give_up();
    errno = saved;
}

static void on_interrupt(int signal_number)
{
    int none = 0;
    if (!atomic_compare_exchange_strong(&caught_signal, &none, signal_number)) {
        if (caught_at > 0 && clock_now() - caught_at > ECHO)
            die_of(signal_number);
        return;
    }
    caught_at = clock_now();
    is_winding_up = waits_after_signal;
    start_timer(waits_after_signal ? WIND_UP : GRACE);
    deadlines_interrupt();
}

static void handle(int signal_number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_NODEFER};
    sigaction(signal_number, &action, NULL);
}

void backstop_describe(double seconds, Error *error)
{
    error_set(error, STATUS_TIMEOUT, NOWHERE,
              "timed out after %g s while waiting for a file, a pipe, the compiler or the driver; "
              "if it needs longer, raise --timeout",
              seconds);
}

void backstop_arm(double seconds, LastWords first, LastWords second)
{
    backstop_disarm();
    last_words[0] = first;
    last_words[1] = second;
    if (seconds <= 0 || caught_signal)
        return;
    // Copies, because a back end may have the real ones redirected while a kernel runs.
    for (size_t i = 0; i < COUNT_OF(last_words); i++) {
        LastWords *words = &last_words[i];
        words->descriptor = words->text.length ? fcntl(words->descriptor, F_DUPFD_CLOEXEC, 0) : -1;
    }
    deadlines_take_notice();
    is_winding_up = false;
    state = BACKSTOP_ARMED;
    handle(SIGALRM, on_timer);
    start_timer(seconds + GRACE);
}

void backstop_disarm(void)
{
    BackstopState was = BACKSTOP_ARMED;
    atomic_compare_exchange_strong(&state, &was, BACKSTOP_IDLE);
    if (was == BACKSTOP_FIRED) {
        for (;;)
            pause();
    }
    if (was == BACKSTOP_ARMED && !caught_signal)
        start_timer(0);
    for (size_t i = 0; i < COUNT_OF(last_words); i++) {
        if (was == BACKSTOP_ARMED && last_words[i].descriptor >= 0)
            close(last_words[i].descriptor);
        text_free(&last_words[i].text);
    }
}

// One that came ignored, as under nohup, stays so. But a suite in the background of a script, where
// SIGINT comes ignored, can still be stopped by it.
void interrupts_catch(bool is_patient)
{
    static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
    waits_after_signal = is_patient;
    handle(SIGALRM, on_timer);
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        struct sigaction before;
        sigaction(SIGNALS[i], NULL, &before);
        if (before.sa_handler != SIG_IGN || (is_patient && SIGNALS[i] == SIGINT))
            handle(SIGNALS[i], on_interrupt);
    }
}

int interrupt_signal(void)
{
    return caught_signal;
}
