// What a set of timings says, with no assumption about how they are distributed.
#ifndef PTXRUN_WORKER_TIMING_STATISTICS_H
#define PTXRUN_WORKER_TIMING_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

// Of every interval, in percent.
enum { CONFIDENCE = 99 };
// With fewer, even their whole range is not such an interval.
enum { FEWEST_SAMPLES = 8 };

typedef struct Summary {
    size_t count;
    double median;
    double low; // the confidence interval of the median
    double high;
    double spread; // the distance between the quartiles, over the median
} Summary;

// How many timings of a launch this long one sample must average, for the jitter of a GPU's clock
// and launching to be a small part of its spread. From 1, for most launches, to 100.
size_t timings_to_average(double seconds);

// One sample from at least one timing: their mean without the extreme tenths. Sorts them.
double sample_from(double *timings, size_t count);

// Sorts the samples, of which there is at least one.
Summary summarize(double *samples, size_t count);

// Whether the median is known so well that more samples would add nothing.
bool summary_is_tight(const Summary *summary);

typedef struct Ratio {
    double value;
    double low;
    double high;
} Ratio;

// Of two medians. Samples that were not `interleaved` met different conditions, and their ratio is
// less certain than their number suggests.
Ratio ratio_of(const Summary *numerator, const Summary *denominator, bool interleaved);

static inline bool ratio_is_measurable(Ratio ratio)
{
    return ratio.low > 1 || ratio.high < 1;
}

#endif
