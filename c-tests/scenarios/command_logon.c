// LOGON and LOGOFF: the file that records each message of one service.
#include <regex.h>

#include "sockets.h"

static struct actor subject = {.label = "subject"};
static char path[sizeof "./ffffffff.log"];

// Each pattern's group is a time, which the trace leaves out.
static void trace_without_time(char *line) {
    static const char *const patterns[] = {
        "^open time: ([0-9]+ [A-Z][a-z]{2} [A-Z][a-z]{2} [ 0-9]{2} [0-9:]{8} [0-9]{4})$",
        "^close time: ([0-9]+)$",
        "^:[0-9a-f]{8} [0-9]+ -?[0-9]+ ([0-9]+) ",
    };
    for (int i = 0; i < COUNT_OF(patterns); i++) {
        regex_t pattern;
        regmatch_t match[2];
        regcomp(&pattern, patterns[i], REG_EXTENDED);
        bool found = regexec(&pattern, line, COUNT_OF(match), match, 0) == 0;
        regfree(&pattern);
        if (found) {
            trace("file |%.*sTIME%s|", (int)match[1].rm_so, line, line + match[1].rm_eo);
            return;
        }
    }
    // The C core can print stray bytes after a socket event's text; they are no part of the format.
    char *text = strstr(line, "[binding");
    trace("file |%.*s|", (int)(text ? text - line + strlen("[binding") : strlen(line)), line);
}

// Traces the lines that were added since the last call.
static void trace_file(void) {
    static long offset;
    char line[KIB];
    FILE *file = fopen(path, "r");
    if (file == NULL) {
        trace("no file");
        return;
    }
    fseek(file, offset, SEEK_SET);
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        trace_without_time(line);
    }
    offset = ftell(file);
    fclose(file);
}

static void deliver(int type, int session, void *data, size_t size) {
    skynet_send(script.context, 0, subject.handle, type, session, data, size);
    await_message(&subject);
}

static void receive_socket_events(void) {
    int ends[2];
    require(pipe(ends) == 0, "pipe");
    skynet_socket_bind(subject.context, ends[0]);
    await_message(&subject);
    peer_write(ends[1], "pipe");
    await_message(&subject);
}

void scenario(void) {
    launch(&subject);
    snprintf(path, sizeof path, "./%08x.log", subject.handle);
    forget_mail(&logger);

    trace("without logpath");
    command_on(&script, "LOGON", &subject);
    trace_file();

    command(&script, "SETENV", "logpath .");
    trace("LOGON -> %s", quoted(command_on(&script, "LOGON", &subject)));
    command_on(&script, "LOGON", &subject);
    deliver(PTYPE_TEXT, 0, "Hi\0\xff", 4);
    deliver(PTYPE_RESPONSE, -7, NULL, 0);
    receive_socket_events();
    trace_file();

    trace("LOGOFF -> %s", quoted(command_on(&script, "LOGOFF", &subject)));
    command_on(&script, "LOGOFF", &subject);
    deliver(PTYPE_TEXT, 0, "unlogged", 8);
    trace_file();

    trace("a second LOGON appends, and a kill writes no trailer");
    command_on(&script, "LOGON", &subject);
    deliver(PTYPE_CLIENT, 1, "z", 1);
    command_on(&script, "KILL", &subject);
    await_count(&subject.released, 1);
    trace_file();

    trace("a file that cannot be opened, and unknown addresses");
    snprintf(path, sizeof path, "./%08x.log", script.handle);
    require(mkdir(path, S_IRWXU) == 0, "mkdir");
    command_on(&script, "LOGON", &script);
    command(&script, "LOGON", ":%x", NOBODY);
    command(&script, "LOGOFF", ".unknown");
    trace_logs();
}
