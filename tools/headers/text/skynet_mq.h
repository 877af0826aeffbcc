#include <stdint.h>
#include <stdlib.h>

// The size and the type that share `skynet_message.sz`.
#define MESSAGE_TYPE_MASK (SIZE_MAX >> 8)
#define MESSAGE_TYPE_SHIFT ((sizeof(size_t) - 1) * 8)

struct message_queue;

// GENERATED
