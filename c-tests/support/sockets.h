// For socket scenarios. The far end, the peer, is a plain blocking socket that the script works
// itself, always on loopback.
#ifndef SOCKETS_H
#define SOCKETS_H

#include <sys/socket.h>
#include <sys/stat.h>

#include "scenario.h"
#include "skynet_socket.h"

#define LOOPBACK "127.0.0.1"
#define LOOPBACK_V6 "::1"

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    // Far more than a link's kernel buffers take, and too little for a WARNING.
    BACKLOG_BYTES = 768 * KIB,
    UNKNOWN_ID = 0x7ffffff0,
};

// A TCP connection between the core and a peer.
struct link {
    int id;
    int peer;
    int core_fd;
    ino_t core_inode;
};

// ---- The peer's side

// A socket bound to a free port, which the trace shows as `label`. The core may bind it too.
int bound_socket(const char *host, int type, const char *label);
int local_port(int fd);
void connect_to(int fd, const char *host, int port);
void peer_write(int fd, const char *text);
// Reads `size` bytes, or up to the end of the stream, and traces them as runs of equal bytes.
void trace_peer_read(int fd, size_t size);
void trace_peer_read_to_end(int fd);
// Closes with a reset in place of an orderly end.
void peer_reset(int fd);

// ---- The core's side; the script is the owner

// Listens on a free port and drops the CONNECT that only some releases send for it.
int listen_quietly(const char *host, int *port);
// A connection made by the core, with its CONNECT already taken.
struct link open_link(void);
// A connection made by a peer. Its id is 0; the ACCEPT is left to the caller.
struct link dial_listener(const char *host, int port);
// Traces the ACCEPT and completes the link from it.
void trace_accept(struct link *link);
// The descriptor in this process with that local port and, unless 0, that remote port.
int find_descriptor(int type, int local, int remote);
bool core_holds_descriptor(const struct link *link);
// Waits until the core has closed its descriptor, and traces that.
void trace_descriptor_closed(const struct link *link);

// A malloc block of `size` bytes, all `fill`.
void *filled(char fill, size_t size);
int write_filled(int id, char fill, size_t size);
int write_text(int id, const char *text);

// Returns when the core has carried out every socket request made so far.
void settle_sockets(void);
// Gives events that should not come some time to come, then traces the actor's inbox.
void trace_remaining_events(struct actor *actor);

#endif
