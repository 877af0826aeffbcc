// GETENV and SETENV, and the defaults that the core writes back.
//@ threads default
//@ set from_config hello
//@ set number 42
//@ set flag false
#include "scenario.h"
#include "skynet_env.h"

enum { MANY = 5000 };

void scenario(void) {
    const char *keys[] = {"from_config", "number", "flag", "thread", "harbor", "daemon", "absent"};
    for (int i = 0; i < COUNT_OF(keys); i++) {
        trace_command(&script, "GETENV", keys[i]);
    }
    trace_command(&script, "SETENV", "spaced  two words ");
    trace_command(&script, "GETENV", "spaced");
    trace_command(&script, "SETENV", "empty ");
    trace_command(&script, "GETENV", "empty");
    trace_command(&script, "SETENV", "bare");
    trace_command(&script, "GETENV", "bare");
    trace_command(&script, "SETENV", "\xc4\xe3 a GBK key, and more than a result buffer holds");
    trace_command(&script, "GETENV", "\xc4\xe3");

    skynet_setenv("key with spaces", "direct");
    trace_command(&script, "GETENV", "key with spaces");
    trace("skynet_getenv: %s %s", quoted(skynet_getenv("spaced")), quoted(skynet_getenv("absent")));

    const char *early = skynet_command(script.context, "GETENV", "from_config");
    for (int i = 0; i < MANY; i++) {
        command(&script, "SETENV", "key%d value%d", i, i);
    }
    trace_command(&script, "GETENV", "key4999");
    trace("an early pointer still reads %s", quoted(early));
}
