// A callback has the usual 8 MiB of stack; the stock harbor service puts whole messages there.
#include "scenario.h"

// In several frames, because valgrind takes a frame above 2 MB for a switch of stacks.
enum { FRAME = 1 << 20, FRAMES = 7, PAGE = 4096 };

__attribute__((noinline)) static int touch_pages(int frames) {
    volatile char frame[FRAME];
    int pages = 0;
    for (int at = FRAME - 1; at >= 0; at -= PAGE) {
        frame[at] = 1;
    }
    if (frames > 1) {
        pages = touch_pages(frames - 1);
    }
    for (int at = FRAME - 1; at >= 0; at -= PAGE) {
        pages += frame[at];
    }
    return pages;
}

static void use_stack(UNUSED struct actor *self, UNUSED struct message *message) {
    trace("touched %d pages of stack", touch_pages(FRAMES));
}

static struct actor deep = {.label = "deep", .on_message = use_stack};

void scenario(void) {
    launch(&deep);
    send_text(&script, &deep, 0, "go");
    settle(&deep);
}
