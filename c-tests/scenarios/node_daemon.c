// `daemon` detaches the node and holds a locked pid file for as long as it runs.
//@ daemon
#include <fcntl.h>
#include <sys/file.h>

#include "sockets.h"

static bool is_null_device(int fd) {
    struct stat null, status;
    return stat("/dev/null", &null) == 0 && fstat(fd, &status) == 0 && S_ISCHR(status.st_mode) &&
           status.st_rdev == null.st_rdev;
}

void scenario(void) {
    bool silenced = is_null_device(STDIN_FILENO) && is_null_device(STDOUT_FILENO);
    // A daemon has no stdout, so the trace goes to the runner over a connection.
    int runner = socket(AF_INET, SOCK_STREAM, 0);
    connect_to(runner, LOOPBACK, atoi(command(&script, "GETENV", "runner_port")));
    dup2(runner, STDOUT_FILENO);
    check(silenced, "stdin and stdout are /dev/null");
    check(getsid(0) == getpid(), "it leads a session of its own");

    char expected[32], found[32] = "";
    int pid_file = open(command(&script, "GETENV", "daemon"), O_RDONLY);
    require(read(pid_file, found, sizeof found - 1) >= 0, "reading the pid file");
    snprintf(expected, sizeof expected, "%d\n", getpid());
    check(strcmp(found, expected) == 0, "the pid file holds its pid");
    check(flock(pid_file, LOCK_EX | LOCK_NB) != 0, "the pid file is locked");

    trace("ready");
    trace_peer_read_to_end(runner);
    // Our core keeps stderr, for errors at the start, until the starting command has returned.
    check(is_null_device(STDERR_FILENO), "stderr is /dev/null");
}
