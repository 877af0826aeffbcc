#include <stdint.h>

struct skynet_monitor;

// GENERATED
