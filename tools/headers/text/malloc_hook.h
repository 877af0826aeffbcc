#include <stdbool.h>
#include <stdlib.h>

struct lua_State;

// GENERATED

// Before v1.4 it took no argument. Such a call passes NULL.
#ifdef __cplusplus
void memory_info_dump(const char *opts = NULL);
#else
#define memory_info_dump(...) memory_info_dump((const char *[2]){NULL, __VA_ARGS__}[1])
#endif
