#ifndef ECHO_H
#define ECHO_H

#include "skynet_module.h"

// The service `echo TEXT`: waits for a timer, sends itself TEXT over loopback TCP, logs what
// arrives, and ends the node.
extern struct skynet_module echo_module;

#endif
