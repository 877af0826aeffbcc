#include <stdint.h>

struct skynet_context;

// GENERATED

// Sets this node's harbor, as `skynet_harbor_init` does. `thread` is not needed, and is ignored.
#ifdef SKYNET_API_MASTER
void skynet_handle_init(int harbor, int thread);
#else
void skynet_handle_init(int harbor);
#endif
