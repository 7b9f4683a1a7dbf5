#include "worker/timing/statistics.h"

#include <math.h>
#include <stdlib.h>

// The normal quantile for CONFIDENCE, on both sides.
static const double Z = 2.576;
// The step of a GPU's event clock, in seconds.
static const double TICK = 32e-9;
// Launching takes a GPU one of a few times that lie up to this far apart. A median may stay between
// two of them however many samples there are, and another process may settle on another.
static const double LAUNCH_JITTER = 0.25e-6;
// The share of a sample that is left to that jitter.
static const double JITTER_SHARE = 0.02;
enum { MOST_AVERAGED = 100, MANY_SAMPLES = 200 };
static const double TIGHT = 0.0025;
// Where its buffers happen to lie moves a kernel's time in every sample alike, so no number of
// samples makes a ratio more certain than this: a share and some seconds, up to a larger share.
static const double PLACEMENT = 0.01;
static const double PLACEMENT_SECONDS = 0.7e-6;
static const double MOST_PLACEMENT = 0.04;

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double quantile(const double *sorted, size_t count, double share)
{
    double place = share * (double)(count - 1);
    double below = sorted[(size_t)place];
    return below + (sorted[(size_t)ceil(place)] - below) * (place - floor(place));
}

// The jitter of a mean falls with the root of the count.
size_t timings_to_average(double seconds)
{
    double excess = LAUNCH_JITTER / (JITTER_SHARE * fmax(seconds, TICK));
    return (size_t)fmin(ceil(excess * excess), MOST_AVERAGED);
}

// A plain mean would keep the pause in which another process had the GPU.
double sample_from(double *timings, size_t count)
{
    qsort(timings, count, sizeof *timings, compare_doubles);
    size_t dropped = count / 10;
    double sum = 0;
    for (size_t i = dropped; i < count - dropped; i++)
        sum += timings[i];
    return fmax(sum / (double)(count - 2 * dropped), TICK);
}

// How many samples lie below the true median is binomial, which gives the interval's ranks.
Summary summarize(double *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, compare_doubles);
    size_t outside = (size_t)fmax(((double)count - Z * sqrt((double)count) - 1) / 2, 0);
    double median = quantile(samples, count, 0.5);
    double middle_half = quantile(samples, count, 0.75) - quantile(samples, count, 0.25);
    return (Summary){count, median, samples[outside], samples[count - 1 - outside],
                     median > 0 ? middle_half / median : 0};
}

bool summary_is_tight(const Summary *summary)
{
    return fmax(summary->high - summary->median, summary->median - summary->low) <=
           fmax(TIGHT * summary->median,
                summary->count < MANY_SAMPLES ? 1.5 * TICK : LAUNCH_JITTER);
}

// The logarithm of the factor between the median and one end of its interval.
static double doubt(const Summary *summary, double end, bool interleaved)
{
    double median = fmax(summary->median, TICK);
    double least = interleaved ? TICK / median : fmax(LAUNCH_JITTER / median, summary->spread / 2);
    return fmax(fabs(log(fmax(end, TICK) / median)), log1p(least));
}

// Independent doubts add like the sides of a right angle.
Ratio ratio_of(const Summary *numerator, const Summary *denominator, bool interleaved)
{
    double base = fmax(denominator->median, TICK);
    double value = fmax(numerator->median, TICK) / base;
    double placement = log1p(fmin(PLACEMENT + PLACEMENT_SECONDS / base, MOST_PLACEMENT));
    double below = hypot(doubt(numerator, numerator->low, interleaved),
                         doubt(denominator, denominator->high, interleaved));
    double above = hypot(doubt(numerator, numerator->high, interleaved),
                         doubt(denominator, denominator->low, interleaved));
    return (Ratio){value, value / exp(hypot(placement, below)),
                   value * exp(hypot(placement, above))};
}
