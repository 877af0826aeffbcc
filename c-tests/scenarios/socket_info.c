// skynet_socket_info: a snapshot of the started sockets, the newest first.
//@ needs SOCKET_INFO
#include "datagrams.h"

#if LONG_SOCKET_INFO || TREE_HEADERS
typedef struct socket_info info_entry;
#else
// The layout before v1.4, which our headers do not describe.
typedef struct short_info {
    int id, type;
    uint64_t opaque, read, write, rtime, wtime;
    int64_t wbuffer;
    char name[128];
    struct short_info *next;
} info_entry;
#endif

static struct actor heir = {.label = "heir"};
static uint64_t started_at;

static const char *describe_time(uint64_t time) {
    return time == 0 ? "never" : time >= started_at && time <= skynet_now() ? "recent" : "wrong";
}

static void trace_entry(const info_entry *info) {
    trace("id %d type %d owner :%x name %s", info->id, info->type, (uint32_t)info->opaque,
          quoted(info->name));
    // How much of a backlog the kernel has taken varies, but the sum does not.
    trace("  read %d (%s), written and queued %d (%s), %s queued", (int)info->read,
          describe_time(info->rtime), (int)(info->write + info->wbuffer),
          describe_time(info->wtime), info->wbuffer > 0 ? "some" : "none");
#if LONG_SOCKET_INFO
    trace("  reading %d, writing %d", info->reading, info->writing);
#endif
}

static void trace_sockets(const char *title) {
    trace_remaining_events(&heir);
    trace("%s", title);
    struct socket_info *list = skynet_socket_info();
    for (const info_entry *info = (const info_entry *)list; info; info = info->next) {
        trace_entry(info);
    }
    socket_info_release(list);
}

// At low priority, since the rest of a direct write is not counted at once.
static void queue_backlog(const struct link *link) {
    skynet_socket_send_lowpriority(script.context, link->id, filled('b', BACKLOG_BYTES),
                                   BACKLOG_BYTES);
    trace_peer_read(link->peer, 1);
}

void scenario(void) {
    int port, ends[2];
    launch(&heir);
    started_at = skynet_now();
    command(&script, "TIMEOUT", "2"); // so that no time stamp below is 0
    await_message(&script);
    int listener = listen_quietly(LOOPBACK, &port);
    trace_sockets("an unstarted listener is left out");

    skynet_socket_start(script.context, listener);
    await_message(&script);
    struct link unstarted = dial_listener(LOOPBACK, port);
    trace_accept(&unstarted);

    struct link busy = open_link();
    peer_write(busy.peer, "12345");
    await_message(&script);
    queue_backlog(&busy);
    skynet_socket_start(heir.context, busy.id);

    struct link udp = open_udp(skynet_socket_udp, LOOPBACK);
    skynet_socket_udp_connect(script.context, udp.id, LOOPBACK, local_port(udp.peer));
    peer_write(udp.peer, "123");
    await_message(&script);

    require(pipe(ends) == 0, "pipe");
    skynet_socket_bind(script.context, ends[0]);
    await_message(&script);
#if LONG_SOCKET_INFO
    skynet_socket_pause(script.context, open_link().id);
#endif
#if HALF_CLOSE
    shutdown(open_link().peer, SHUT_WR);
    await_message(&script);
#endif
    trace_sockets("one of each kind");
}
