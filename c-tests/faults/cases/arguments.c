// NULL and empty arguments to every exported function that takes a pointer.
//
// A listener or UDP socket with no host binds every interface, so those calls are tried only where
// another argument makes them fail first.
#include <fcntl.h>
#include <limits.h>

#include "libskynet.h"
#include "malloc_hook.h"
#include "resolver_stub.h"
#include "skynet_daemon.h"
#include "skynet_handle.h"
#include "skynet_harbor.h"
#include "skynet_imp.h"
#include "skynet_module.h"
#include "skynet_monitor.h"
#include "skynet_mq.h"
#include "skynet_server.h"
#include "streams.h"

// The header makes these the C library's; the exported symbols are what is under test.
#undef skynet_realloc
#undef skynet_free
#undef skynet_posix_memalign

static FILE *captured_stderr;

// The lines since the last call, in the log and on stderr.
static int new_lines(void) {
    int lines = take_log_lines("");
    clearerr(captured_stderr);
    for (int byte; (byte = getc(captured_stderr)) != EOF;) {
        lines += byte == '\n';
    }
    return lines;
}

static void capture_lines(void) {
    dup2(open("stderr", O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
    captured_stderr = fopen("stderr", "r");
    new_lines();
}

static void judge(bool result_is_right, int least_lines, int most_lines, const char *call) {
    int lines = new_lines();
    bool lines_are_right = lines >= least_lines && lines <= most_lines;
    if (!result_is_right || !lines_are_right) {
        trace("%s result and %d lines from:", result_is_right ? "The right" : "A wrong", lines);
    }
    check(result_is_right && lines_are_right, call);
}

// The call gives its failure value and one line.
#define REFUSED(call, failure) judge((call) == (failure), 1, 1, #call)
#define REFUSED_VOID(call) judge(((call), true), 1, 1, #call)
// The argument has a meaning, or merely finds nothing, so no line is due.
#define ANSWERED(call, result) judge((call) == (result), 0, 1, #call)
#define ANSWERED_VOID(call) judge(((call), true), 0, 0, #call)

static const char *const NEED_A_PARAMETER[] = {"TIMEOUT", "QUERY",  "NAME",   "KILL",
                                               "LAUNCH",  "GETENV", "SETENV", "STAT",
                                               "LOGON",   "LOGOFF", "SIGNAL"};

CASE(null_command_parameter_is_refused) {
    capture_lines();
    for (int i = 0; i < COUNT_OF(NEED_A_PARAMETER); i++) {
        judge(skynet_command(script.context, NEED_A_PARAMETER[i], NULL) == NULL, 1, 1,
              NEED_A_PARAMETER[i]);
    }
    REFUSED(skynet_command(NULL, "REG", ""), NULL);
    REFUSED(skynet_command(script.context, NULL, ""), NULL);
    ANSWERED(skynet_command(script.context, "MONITOR", NULL), NULL);
    ANSWERED(skynet_command(script.context, "REG", NULL) != NULL, true);
}

CASE(empty_command_parameter_is_refused) {
    struct skynet_context *me = script.context;
    capture_lines();
    REFUSED(skynet_command(me, "", ""), NULL);
    REFUSED(skynet_command(me, "NAME", ""), NULL);
    REFUSED(skynet_command(me, "KILL", ""), NULL);
    REFUSED(skynet_command(me, "LAUNCH", ""), NULL);
    REFUSED(skynet_command(me, "SETENV", ""), NULL);
    REFUSED(skynet_command(me, "LOGON", ""), NULL);
    REFUSED(skynet_command(me, "LOGOFF", ""), NULL);
    REFUSED(skynet_command(me, "SIGNAL", ""), NULL);
    ANSWERED(skynet_command(me, "QUERY", ""), NULL);
    ANSWERED(skynet_command(me, "GETENV", ""), NULL);
    ANSWERED(*skynet_command(me, "STAT", ""), '\0');
    ANSWERED(atoi(skynet_command(me, "TIMEOUT", "")), 1);
}

CASE(messages_and_names) {
    struct skynet_context *me = script.context;
    capture_lines();
    REFUSED_VOID(skynet_error(me, NULL));
    REFUSED_VOID(skynet_error(me, "%*s", 1, NULL));
    REFUSED_VOID(skynet_error(me, "%*s", -1, ""));
    judge((skynet_error(NULL, ""), true), 1, 1, "an empty line from nobody is logged");
    REFUSED(skynet_queryname(me, NULL), 0);
    REFUSED(skynet_queryname(NULL, ""), 0);
    REFUSED(skynet_send(NULL, 0, script.handle, PTYPE_TEXT, 0, NULL, 0), -1);
    REFUSED(skynet_send(NULL, 1, script.handle, PTYPE_TAG_ALLOCSESSION, 0, NULL, 0), -1);
    REFUSED(skynet_send(me, 0, script.handle, PTYPE_TAG_ALLOCSESSION, 1, NULL, 0), -1);
    REFUSED(skynet_send(me, 0, script.handle, PTYPE_TEXT, 0, "", SIZE_MAX), -2);
    REFUSED(skynet_sendname(me, 0, NULL, PTYPE_TAG_DONTCOPY, 0, malloc(1), 1), -1);
    REFUSED(skynet_sendname(me, 0, "", PTYPE_TEXT, 0, NULL, 0), -1);
    REFUSED(skynet_sendname(NULL, 0, ".logger", PTYPE_TEXT, 0, NULL, 0), -1);
    ANSWERED(skynet_isremote(NULL, script.handle, NULL), 0);
    REFUSED_VOID(skynet_callback(NULL, NULL, NULL));
    REFUSED(skynet_handle_register(NULL), 0);
    REFUSED(skynet_handle_findname(NULL), 0);
    ANSWERED(skynet_handle_findname(""), 0);
    REFUSED(skynet_handle_namehandle(script.handle, NULL), NULL);
    ANSWERED(skynet_handle_grab(0), NULL);
    ANSWERED(skynet_handle_retire(0), 0);
    REFUSED_VOID(skynet_harbor_send(NULL, 0, 0));
    REFUSED_VOID(skynet_harbor_send(calloc(1, sizeof(struct remote_message)), 0, 0));
    REFUSED_VOID(skynet_harbor_start(NULL));
    REFUSED_VOID(skynet_harbor_init(-1));
}

CASE(contexts_and_queues) {
    struct skynet_message message = {0};
    struct message_queue *queue = skynet_mq_create(NOBODY);
    capture_lines();
    REFUSED(skynet_context_new(NULL, NULL), NULL);
    REFUSED(skynet_context_new("", ""), NULL);
    REFUSED(skynet_context_launch(NULL, NULL), 0);
    REFUSED(skynet_context_launch("", ""), 0);
    REFUSED_VOID(skynet_context_grab(NULL));
    REFUSED_VOID(skynet_context_reserve(NULL));
    REFUSED(skynet_context_release(NULL), NULL);
    REFUSED(skynet_context_handle(NULL), 0);
    REFUSED(skynet_context_push(script.handle, NULL), -1);
    REFUSED_VOID(skynet_context_send(NULL, malloc(1), 1, 0, PTYPE_TEXT, 0));
    REFUSED(skynet_context_newsession(NULL), -1);
    REFUSED_VOID(skynet_context_dispatchall(NULL));
    REFUSED_VOID(skynet_globalmq_push(NULL));
    REFUSED_VOID(skynet_mq_mark_release(NULL));
    REFUSED_VOID(skynet_mq_release(NULL, NULL, NULL));
    REFUSED(skynet_mq_handle(NULL), 0);
    REFUSED(skynet_mq_pop(NULL, &message), 1);
    REFUSED(skynet_mq_pop(queue, NULL), 1);
    REFUSED_VOID(skynet_mq_push(NULL, &message));
    REFUSED_VOID(skynet_mq_push(queue, NULL));
    REFUSED(skynet_mq_length(NULL), 0);
    REFUSED(skynet_mq_overload(NULL), 0);
    skynet_mq_push(queue, &message);
    skynet_mq_mark_release(queue);
    ANSWERED_VOID(skynet_mq_release(queue, NULL, NULL));
    REFUSED_VOID(skynet_monitor_trigger(NULL, 0, 0));
    REFUSED_VOID(skynet_monitor_check(NULL));
    ANSWERED_VOID(skynet_monitor_delete(NULL));
}

// With one worker, which the script has, no other queue can become runnable.
//@ set thread 1
CASE(dispatch_without_a_monitor_or_a_queue) {
    capture_lines();
    ANSWERED(skynet_context_message_dispatch(NULL, NULL, INT_MAX), NULL);
}

CASE(modules_and_the_process) {
    capture_lines();
    REFUSED_VOID(skynet_module_insert(NULL));
    REFUSED_VOID(skynet_module_insert(&(struct skynet_module){0}));
    REFUSED_VOID(skynet_module_insert(&(struct skynet_module){.name = ""}));
    REFUSED(skynet_module_query(NULL), NULL);
    REFUSED(skynet_module_query(""), NULL);
    REFUSED(skynet_module_instance_create(NULL), NULL);
    REFUSED(skynet_module_instance_init(NULL, NULL, NULL, NULL), 1);
    REFUSED(skynet_module_instance_init(&(struct skynet_module){0}, NULL, NULL, NULL) != 0, true);
    REFUSED_VOID(skynet_module_instance_release(NULL, NULL));
    REFUSED_VOID(skynet_module_instance_signal(NULL, NULL, 0));
    REFUSED_VOID(skynet_module_init(NULL));
    ANSWERED_VOID(skynet_module_init(""));
    REFUSED(skynet_module_query("plain"), NULL);
    REFUSED(skynet_getenv(NULL), NULL);
    ANSWERED(skynet_getenv(""), NULL);
    REFUSED_VOID(skynet_setenv(NULL, "value"));
    REFUSED_VOID(skynet_setenv("key", NULL));
    ANSWERED_VOID(skynet_setenv("", ""));
    REFUSED(daemon_init(NULL), 1);
    REFUSED(daemon_init(""), 1);
    REFUSED(daemon_exit(NULL), -1);
    ANSWERED(daemon_exit(""), -1);
    REFUSED_VOID(skynet_start(NULL));
    REFUSED(skynet_run(NULL), 1); // as a second node in this process
    REFUSED(skynet_run(""), 1);
}

CASE(memory) {
    capture_lines();
    REFUSED(skynet_strdup(NULL), NULL);
    REFUSED_VOID(skynet_debug_memory(NULL));
    REFUSED(dump_mem_lua(NULL), 0);
    REFUSED(mallctl_int64(NULL, NULL), 0);
    REFUSED(mallctl_opt(NULL, NULL), 0);
    REFUSED(mallctl_bool(NULL, NULL), false);
    REFUSED(mallctl_cmd(NULL), EINVAL);
    ANSWERED(mallctl_int64("", NULL), 0);
    ANSWERED(mallctl_opt("", NULL), 0);
    ANSWERED(mallctl_bool("", NULL), false);
#if JEMALLOC
    ANSWERED(mallctl_cmd(""), ENOENT);
    void **volatile nowhere = NULL; // hidden from the compiler, which would warn
    ANSWERED(posix_memalign(nowhere, sizeof(void *), 1), EINVAL);
#endif
    // The allocator's own functions do not log, since a line needs memory.
    ANSWERED(skynet_posix_memalign(NULL, sizeof(void *), 1), EINVAL);
    ANSWERED(skynet_lalloc(NULL, 0, 0), NULL);
    ANSWERED_VOID(skynet_free(NULL));
    ANSWERED_VOID(skynet_free(skynet_realloc(NULL, 0)));
    judge((memory_info_dump(NULL), true), 1, INT_MAX, "a dump needs no options");
    judge((memory_info_dump(""), true), 1, INT_MAX, "nor does it mind empty ones");
}

//@ preload
CASE(opening_sockets) {
    struct skynet_context *me = script.context;
    int port = local_port(bound_socket(LOOPBACK, SOCK_STREAM, "deaf"));
    capture_lines();
    REFUSED(skynet_socket_listen(NULL, LOOPBACK, 0, 1), -1);
    REFUSED(skynet_socket_listen(me, LOOPBACK, -1, 1), -1);
    REFUSED(skynet_socket_connect(NULL, LOOPBACK, port), -1);
    REFUSED(skynet_socket_connect(me, NULL, port), -1);
    REFUSED(skynet_socket_connect(me, LOOPBACK, port + UINT16_MAX + 1), -1);
    REFUSED(skynet_socket_bind(NULL, -1), -1);
    REFUSED(skynet_socket_udp(NULL, NULL, 0), -1);
    REFUSED(skynet_socket_udp_listen(NULL, LOOPBACK, port), -1);
    REFUSED(skynet_socket_udp_dial(NULL, LOOPBACK, port), -1);
    ANSWERED(skynet_socket_udp_dial(me, "", port), -1);
    ANSWERED(skynet_socket_udp_connect(NULL, UNKNOWN_ID, NULL, port), -1);
    ANSWERED(skynet_socket_udp_connect(NULL, UNKNOWN_ID, "", port), -1);
    ANSWERED(next_event_is(&script, SKYNET_SOCKET_TYPE_ERROR, skynet_socket_connect(me, "", port)),
             true);
    ANSWERED(next_event_is(&script, SKYNET_SOCKET_TYPE_ERROR, skynet_socket_bind(me, -1)), true);
}

CASE(using_sockets) {
    struct skynet_context *me = script.context;
    struct link link = open_link();
    int udp = skynet_socket_udp(me, LOOPBACK, 0), size;
    struct socket_sendbuffer empty = {.id = udp, .type = SOCKET_BUFFER_RAWPOINTER};
    capture_lines();
    REFUSED(skynet_socket_sendbuffer(me, NULL), -1);
    REFUSED(skynet_socket_sendbuffer_lowpriority(me, NULL), -1);
    REFUSED(skynet_socket_udp_sendbuffer(me, NULL, NULL), -1);
    REFUSED(skynet_socket_udp_sendbuffer(me, NULL, &empty), -1);
    REFUSED(skynet_socket_udp_sendbuffer(me, "", &empty), -1);
    REFUSED(skynet_socket_send(me, link.id, NULL, 1), -1);
    REFUSED(skynet_socket_send(me, link.id, NULL, -1), -1);
    ANSWERED(skynet_socket_send(NULL, link.id, NULL, 0), 0);
    ANSWERED(skynet_socket_send_lowpriority(NULL, link.id, NULL, 0), 0);
    REFUSED_VOID(skynet_socket_start(NULL, link.id));
    ANSWERED_VOID(skynet_socket_nodelay(NULL, link.id));
    ANSWERED_VOID(skynet_socket_pause(NULL, -1));
    ANSWERED_VOID(skynet_socket_close(NULL, -1));
    ANSWERED_VOID(skynet_socket_shutdown(NULL, -1));
    REFUSED(skynet_socket_udp_address(NULL, &size), NULL);
    REFUSED(skynet_socket_udp_address(&(struct skynet_socket_message){0}, NULL), NULL);
    ANSWERED(skynet_socket_udp_address(&(struct skynet_socket_message){0}, &size), NULL);
    ANSWERED_VOID(socket_info_release(NULL));
    ANSWERED_VOID(socket_info_release(socket_info_create(NULL)));
    check(link_works(&link), "the connection is unharmed");
}

// Kept on purpose. cloudwu/skynet#706, cloudwu/skynet#1791
CASE(second_value_for_an_env_key_is_refused) {
    capture_lines();
    ANSWERED(skynet_command(script.context, "SETENV", "key first"), NULL);
    REFUSED(skynet_command(script.context, "SETENV", "key second"), NULL);
    REFUSED_VOID(skynet_setenv("key", "third"));
    check(strcmp(skynet_getenv("key"), "first") == 0, "the first value stays");
}
