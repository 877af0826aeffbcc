// Plays the file that the setting `steps` names. Each line is a verb and its arguments.
#ifndef PLAYER_H
#define PLAYER_H

#include <signal.h>

#include "scenario.h"

enum {
    MAX_STEP = 256,
    MAX_NUMBERS = 4,
    // Only a wait for something that never comes should reach this.
    STEP_SECONDS = 30,
};

struct step {
    int number[MAX_NUMBERS]; // the leading arguments that are numbers
    const char *text;        // what follows " | ", or NULL
};

struct verb {
    const char *name;
    void (*play)(const struct step *step);
};

static void give_up(UNUSED int signal) {
    static const char line[] = "UNTRUE: the last step ends\n";
    UNUSED ssize_t written = write(STDOUT_FILENO, line, sizeof line - 1);
    _exit(EXIT_FAILURE);
}

static void play_line(const char *line, const struct verb *verbs) {
    char name[MAX_STEP];
    const char *bar = strstr(line, " | ");
    struct step step = {.text = bar ? bar + strlen(" | ") : NULL};
    int *number = step.number;
    sscanf(line, "%s %d %d %d %d", name, &number[0], &number[1], &number[2], &number[3]);
    while (verbs->name != NULL && strcmp(verbs->name, name) != 0) {
        verbs++;
    }
    require(verbs->name != NULL, "finding the verb");
    verbs->play(&step);
}

// `verbs` ends with an empty entry.
static void play_steps(const struct verb *verbs) {
    FILE *steps = fopen(skynet_command(script.context, "GETENV", "steps"), "r");
    require(steps != NULL, "opening the steps");
    signal(SIGALRM, give_up);
    for (char line[MAX_STEP]; fgets(line, sizeof line, steps);) {
        line[strcspn(line, "\n")] = '\0';
        trace("> %s", line);
        alarm(STEP_SECONDS);
        play_line(line, verbs);
    }
    fclose(steps);
}

#endif
