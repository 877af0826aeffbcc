#include <stdbool.h>
#include <stdlib.h>

struct lua_State;

// GENERATED
