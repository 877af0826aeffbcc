// For UDP scenarios.
#ifndef DATAGRAMS_H
#define DATAGRAMS_H

#include "sockets.h"

// The longest address that follows a payload: a tag, a port and an IPv6 address.
enum { MAX_UDP_ADDRESS = 1 + 2 + 16 };

// A UDP socket that `open` binds to a free port, and a peer that is connected to it.
struct link open_udp(int (*open)(struct skynet_context *, const char *, int), const char *host);
// Traces the script's next event, a datagram from `peer`, and stores its sender's address.
void trace_datagram(int peer, char address[MAX_UDP_ADDRESS]);
// Traces the peer's next datagram, and connects the peer to its sender.
void trace_peer_datagram(int peer);

#endif
