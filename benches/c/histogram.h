// Durations in log-linear buckets, for services that see too many to keep each.
#ifndef HISTOGRAM_H
#define HISTOGRAM_H

#include <stdint.h>

// 32 buckets to each doubling put a percentile within 2%, well under the noise of a run.
#define HISTOGRAM_PRECISION_BITS 5
#define HISTOGRAM_BUCKETS ((64 - HISTOGRAM_PRECISION_BITS) << HISTOGRAM_PRECISION_BITS)

struct histogram {
    uint32_t counts[HISTOGRAM_BUCKETS];
};

// A negative duration counts as zero.
void histogram_record(struct histogram *histogram, int64_t nanoseconds);
void histogram_merge(struct histogram *sum, const struct histogram *part);
// In seconds; 0 if it is empty.
double histogram_percentile(const struct histogram *histogram, uint32_t percent);

#endif
