#include "skynet_malloc.h"
#include <string.h>

// GENERATED

// A `malloc` copy of exactly `size` bytes, with a NUL after them.
static inline char *skynet_strndup(const char *str, size_t size) {
  char *copy = (char *)calloc(size + 1, 1);
  return copy ? (char *)memcpy(copy, str, size) : NULL;
}
