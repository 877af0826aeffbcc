#include <stdint.h>
#include <stdlib.h>

struct message_queue;
struct skynet_context;
struct skynet_message;
struct skynet_monitor;

// Define SKYNET_API_MASTER for the signatures that skynet has had since v1.8.0.
#ifdef SKYNET_API_MASTER
// Launches a service on this thread. Returns its handle, or 0.
uint32_t skynet_context_new(const char *name, const char *parm) __asm__("skynet_context_launch");

// Gives up a reference. The last one runs the service's `_release` on this thread.
void skynet_context_release(struct skynet_context *ctx);
#else
// Launches a service on this thread. Returns its context, without a reference, or NULL if it
// failed or has exited already.
struct skynet_context *skynet_context_new(const char *name, const char *parm);

// Gives up a reference. The last one runs the service's `_release` on this thread, and gives NULL.
struct skynet_context *skynet_context_release(struct skynet_context *ctx);
#endif

// GENERATED
