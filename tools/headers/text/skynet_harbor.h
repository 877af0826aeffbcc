#include <stdint.h>
#include <stdlib.h>

// GENERATED
