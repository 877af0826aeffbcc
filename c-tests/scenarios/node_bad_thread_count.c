// A thread count out of range is refused.
//@ needs THREAD_LIMIT
//@ threads 0
//@ stderr Invalid thread
#include "scenario.h"

void scenario(void) {
    check(false, "the script does not run");
}
