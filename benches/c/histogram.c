#include "histogram.h"

#include "bench.h"

#define PER_DOUBLING (1u << HISTOGRAM_PRECISION_BITS)

void histogram_record(struct histogram *histogram, int64_t nanoseconds) {
    uint64_t value = nanoseconds > 0 ? (uint64_t)nanoseconds : 0;
    uint32_t shift = 63 - HISTOGRAM_PRECISION_BITS - __builtin_clzll(value | PER_DOUBLING);
    histogram->counts[shift * PER_DOUBLING + (value >> shift)]++;
}

static uint64_t middle_of(uint32_t bucket) {
    uint32_t shift = bucket < PER_DOUBLING ? 0 : bucket / PER_DOUBLING - 1;
    uint64_t lowest = (uint64_t)(bucket - shift * PER_DOUBLING) << shift;
    return lowest + (UINT64_C(1) << shift) / 2;
}

void histogram_merge(struct histogram *sum, const struct histogram *part) {
    for (uint32_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        sum->counts[i] += part->counts[i];
}

double histogram_percentile(const struct histogram *histogram, uint32_t percent) {
    uint64_t total = 0, seen = 0;
    for (uint32_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        total += histogram->counts[i];
    for (uint32_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        seen += histogram->counts[i];
        if (seen > total * percent / 100)
            return (double)middle_of(i) / NS_PER_SECOND;
    }
    return 0;
}
