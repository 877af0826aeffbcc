#include <stdlib.h>

// GENERATED
