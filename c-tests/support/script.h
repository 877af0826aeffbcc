// Between the actor module and the script's coroutine; scenarios do not use it.
#ifndef SCRIPT_H
#define SCRIPT_H

// Message types that the support code keeps for itself.
enum { TYPE_WAKE = 250, TYPE_PING = 251 };

void wake_script(void);
// Runs the scenario until it next waits. Called from the script's callback.
void resume_script(void);

#endif
