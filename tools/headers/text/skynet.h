#include "skynet_malloc.h"
#include <stddef.h>
#include <stdint.h>

struct skynet_context;

// Sends the logger a line, formatted as by printf, from any thread. `context` may be NULL. The
// exact format "%*s" takes a length and that many bytes, which may include NULs.
void skynet_error(struct skynet_context *context, const char *msg, ...);

// GENERATED
