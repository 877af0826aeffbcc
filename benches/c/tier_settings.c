// Reads the tiers from the node's config.
#include "tiers.h"

// More than any row or generated load has.
#define MAX_TIERS 32

static const char *const source_names[] = {
    [FROM_TIERS] = "tiers",   [FROM_LOOP] = "loop",     [FROM_TIMER] = "timer",
    [FROM_THREAD] = "thread", [FROM_SOCKET] = "socket",
};

static struct tier tiers[MAX_TIERS];
static uint32_t tier_count;

static struct tier *tier_named(const char *name) {
    for (uint32_t i = 0; i < tier_count; i++) {
        if (strcmp(tiers[i].name, name) == 0)
            return &tiers[i];
    }
    fail("no tier is named %s", name);
}

static enum source source_named(const char *name) {
    for (size_t i = 0; i < sizeof source_names / sizeof source_names[0]; i++) {
        if (strcmp(source_names[i], name) == 0)
            return (enum source)i;
    }
    fail("no source of requests is named %s", name);
}

static uint32_t *count_named(struct tier *tier, const char *key) {
    const struct {
        const char *key;
        uint32_t *field;
    } counts[] = {
        {"services", &tier->services},
        {"compute_us", &tier->compute_us},
        {"block_us", &tier->block_us},
        {"tokens", &tier->tokens},
        {"ticks", &tier->ticks},
        {"rate", &tier->rate},
        {"burst", &tier->burst},
        {"payload", &tier->payload},
        {"notifications", &tier->notifications},
    };
    for (size_t i = 0; i < sizeof counts / sizeof counts[0]; i++) {
        if (strcmp(counts[i].key, key) == 0)
            return counts[i].field;
    }
    fail("a tier has no setting %s", key);
}

static void read_fields(struct skynet_context *ctx, struct tier *tier) {
    char config_key[sizeof "tier_" + MAX_TIER_NAME] = "tier_";
    char *rest = strdup(text_setting(ctx, strcat(config_key, tier->name)));
    while (rest != NULL) {
        char *value = strsep(&rest, " ");
        const char *key = strsep(&value, "=");
        REQUIRE(value != NULL, "%s has no value in tier %s", key, tier->name);
        if (strcmp(key, "source") == 0)
            tier->source = source_named(value);
        else if (strcmp(key, "next") == 0)
            tier->next = tier_named(value);
        else if (strcmp(key, "notify") == 0)
            tier->notify = tier_named(value);
        else
            *count_named(tier, key) = parse_count(key, value);
    }
    REQUIRE(tier->services > 0, "tier %s has no services", tier->name);
}

struct tier *tiers_read(struct skynet_context *ctx, uint32_t *count) {
    for (char *rest = strdup(text_setting(ctx, "tiers")); rest != NULL;) {
        const char *name = strsep(&rest, " ");
        REQUIRE(tier_count < MAX_TIERS, "at most %d tiers can run", MAX_TIERS);
        REQUIRE(strlen(name) < MAX_TIER_NAME, "the name %s is too long", name);
        strcpy(tiers[tier_count++].name, name);
    }
    for (uint32_t i = 0; i < tier_count; i++)
        read_fields(ctx, &tiers[i]);
    *count = tier_count;
    return tiers;
}
