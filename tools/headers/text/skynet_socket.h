#include "socket_buffer.h"
#include "socket_info.h"

struct skynet_context;

// GENERATED

// The short forms: `buffer` is a `malloc` block, which the core takes over.
static inline struct socket_sendbuffer skynet_socket_block_(int id, const void *buffer, int sz) {
  struct socket_sendbuffer block = {id, sz < 0 ? SOCKET_BUFFER_OBJECT : SOCKET_BUFFER_MEMORY, buffer, (size_t)sz};
  return block;
}

static inline int skynet_socket_send(struct skynet_context *ctx, int id, void *buffer, int sz) {
  struct socket_sendbuffer block = skynet_socket_block_(id, buffer, sz);
  return skynet_socket_sendbuffer(ctx, &block);
}

static inline int skynet_socket_send_lowpriority(struct skynet_context *ctx, int id, void *buffer, int sz) {
  struct socket_sendbuffer block = skynet_socket_block_(id, buffer, sz);
  return skynet_socket_sendbuffer_lowpriority(ctx, &block);
}

static inline int skynet_socket_udp_send(struct skynet_context *ctx, int id, const char *address, const void *buffer, int sz) {
  struct socket_sendbuffer block = skynet_socket_block_(id, buffer, sz);
  return skynet_socket_udp_sendbuffer(ctx, address, &block);
}
