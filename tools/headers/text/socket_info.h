#include <stdint.h>

// GENERATED
