// Plays a command script, on one worker, so that no service runs between two `settle` steps. A
// step's first number is the service that acts. In its text, @N is the address of service N.
#include "player.h"

enum { MAX_SERVICES = 256, TYPE_EXIT = 99 };

static struct actor services[MAX_SERVICES];
static char labels[MAX_SERVICES][sizeof "s-2147483648"];
static int launched;

static struct actor *actor_of(const struct step *step) {
    return &services[step->number[0]];
}

static const char *with_address(const char *text) {
    static char expanded[2 * MAX_STEP];
    const char *mark = text ? strchr(text, '@') : NULL;
    if (mark == NULL) {
        return text;
    }
    char *rest;
    uint32_t handle = services[strtol(mark + 1, &rest, 10)].handle;
    snprintf(expanded, sizeof expanded, "%.*s:%x%s", (int)(mark - text), text, handle, rest);
    return expanded;
}

static void on_message(struct actor *self, struct message *message) {
    if (message->type == TYPE_EXIT) {
        skynet_command(self->context, "EXIT", NULL);
    } else {
        record(self, message);
    }
}

static void on_signal(struct actor *self, int signal) {
    trace("%s gets signal %d", self->label, signal);
}

static void launch_(UNUSED const struct step *step) {
    require(launched < MAX_SERVICES, "finding room for a service");
    snprintf(labels[launched], sizeof *labels, "s%d", launched);
    struct actor *actor = &services[launched];
    *actor = (struct actor){labels[launched++], .on_message = on_message, .on_signal = on_signal};
    trace("gives %s", quoted(launch_from(&script, actor)));
}

// The text is the command and then, after one space, its parameter.
static void command_(const struct step *step) {
    char name[MAX_STEP];
    const char *text = with_address(step->text), *space = strchr(text, ' ');
    sscanf(text, "%s", name);
    trace_command(actor_of(step), name, space ? space + 1 : NULL);
}

// The numbers are the sender, the type with its tags, the session and the payload's size, or -1
// for NULL. The text is the destination.
static void send_as(const struct step *step, uint32_t source) {
    static char letters[] = "abcdefghijklmnopqrstuvwxyz";
    int type = step->number[1], session = step->number[2];
    size_t size = step->number[3] < 0 ? 0 : step->number[3];
    char *data = step->number[3] < 0 ? NULL : letters;
    if (data != NULL && (type & PTYPE_TAG_DONTCOPY)) {
        data = strndup(letters, size);
    }
    struct skynet_context *context = actor_of(step)->context;
    const char *to = with_address(step->text);
    trace("gives %d", skynet_sendname(context, source, to, type, session, data, size));
}

static void send_(const struct step *step) {
    send_as(step, 0);
}

static void redirect(const struct step *step) {
    send_as(step, services[0].handle);
}

static void new_session(const struct step *step) {
    int type = PTYPE_TAG_ALLOCSESSION;
    trace("gives %d", skynet_send(actor_of(step)->context, 0, 0, type, 0, NULL, 0));
}

static void query(const struct step *step) {
    trace("gives :%x", skynet_queryname(actor_of(step)->context, with_address(step->text)));
}

static void log_(const struct step *step) {
    skynet_error(actor_of(step)->context, "%s", step->text);
}

static void await_release(const struct step *step) {
    await_count(&actor_of(step)->released, 1);
    settle(&logger); // the C core bounces in the dead service's next turn
}

static void await_mail(const struct step *step) {
    trace_next(actor_of(step));
}

static void settle_(UNUSED const struct step *step) {
    for (int i = 0; i < launched; i++) {
        if (!services[i].released) {
            trace_mail(&services[i]);
        }
    }
    trace_logs();
}

static const struct verb verbs[] = {
    {"launch", launch_},
    {"command", command_},
    {"send", send_},
    {"redirect", redirect},
    {"new_session", new_session},
    {"query", query},
    {"log", log_},
    {"await_release", await_release},
    {"await_mail", await_mail},
    {"settle", settle_},
    {0},
};

void scenario(void) {
    play_steps(verbs);
}
