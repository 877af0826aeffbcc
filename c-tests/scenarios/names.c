// Local names: REG, NAME, QUERY and skynet_queryname.
#include "scenario.h"

enum { MANY = 1000 };

static struct actor owner = {.label = "owner"};

static void query(const char *name) {
    trace("queryname %s -> :%x", quoted(name), skynet_queryname(script.context, name));
}

static int count_numbered_names(void) {
    int found = 0;
    for (int i = 0; i < MANY; i++) {
        found += command(&script, "QUERY", ".name%d", i) != NULL;
    }
    return found;
}

void scenario(void) {
    launch(&owner);
    forget_mail(&logger);
    trace_command(&owner, "REG", NULL);
    trace_command(&owner, "REG", "");
    trace_command(&owner, "REG", ".first");
    trace_command(&owner, "REG", ".first");
    trace_command(&script, "REG", ".first");
    trace_command(&script, "REG", ".First");
    trace_command(&owner, "REG",
                  ".\xc4\xe3 with spaces, and longer than a command's result buffer");
    trace_command(&owner, "REG", "GLOBAL");

    trace("NAME -> %s", quoted(command(&script, "NAME", ".second :%x", owner.handle)));
    trace("NAME again -> %s", quoted(command(&script, "NAME", ".second :%x", script.handle)));
    trace_command(&script, "NAME", ".ghost :1fffff0");
    trace_command(&script, "NAME", ".zero :0");
    trace_command(&script, "NAME", ".alias .first");
    trace_command(&script, "NAME", "GLOBAL :1fffff0");

    const char *names[] = {".first", ".First", ".second", ".ghost", ".zero", ":1fffff0", "first"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        trace_command(&script, "QUERY", names[i]);
        query(names[i]);
    }
    trace_logs();

    for (int i = 0; i < MANY; i++) {
        command(i % 4 == 0 ? &script : &owner, "REG", ".name%d", i);
    }
    trace("numbered names: %d", count_numbered_names());
    command_on(&script, "KILL", &owner);
    trace("after the owner of three in four died: %d", count_numbered_names());
    query(".second");
    trace_command(&script, "REG", ".first");
    query(".first");
}
