// A log file that cannot be opened stops the node before the bootstrap service starts.
//@ stock-logger
//@ set logger absent/node.log
//@ stderr Can't launch
#include "scenario.h"

void scenario(void) {
    check(false, "the script does not run");
}
