#include "settings.h"

#include <markword/markword.h>

#include "chance.h"
#include "check.h"

/* A value that is repeated gets a larger share of the bouts. */
static const struct option {
  const char* name;
  uint32_t count;
  const char* values[6];
} options[] = {
    {"deflate", 2, {"on", "off"}},        {"revocation", 2, {"fence", "signal"}},
    {"bias_after", 3, {"0", "2", "256"}}, {"spin", 2, {"on", "off"}},
    {"bias", 3, {"on", "on", "off"}},     {"qmode", 6, {"auto", "0", "1", "2", "3", "4"}},
    {"numa", 2, {"on", "off"}},
};
enum { OPTIONS = sizeof options / sizeof options[0] };

uint64_t count_settings(void) {
  uint64_t product = 1;
  for (int i = 0; i < OPTIONS; i++) {
    product *= options[i].count;
  }
  return product;
}

void apply_settings(uint64_t number, char* text, size_t size) {
  enum { STRIDE = 331 }; /* A prime, so that even a short run varies every option. */
  number = number % count_settings() * STRIDE;
  size_t used = 0;
  for (int i = 0; i < OPTIONS; number /= options[i++].count) {
    const char* value = options[i].values[number % options[i].count];
    OK(mw_set_option(options[i].name, value));
    used += snprintf(text + used, size - used, " %s=%s", options[i].name, value);
    CHECK(used < size);
  }
}

void change_a_setting(void) {
  const struct option* option = &options[1 + below(OPTIONS - 1)];
  OK(mw_set_option(option->name, option->values[below(option->count)]));
}

bool locks_deflate(void) {
  char value[8];
  OK(mw_get_option("deflate", value, sizeof value));
  return strcmp(value, "on") == 0;
}
