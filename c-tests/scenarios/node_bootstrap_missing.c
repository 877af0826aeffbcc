// A bootstrap module that does not exist: the stock logger says so, and the status is 1.
//@ stock-logger
//@ set bootstrap missing argument
//@ stderr try open
#include "scenario.h"

void scenario(void) {
    check(false, "the script does not run");
}
