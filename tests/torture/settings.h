/* Every combination of the options that change how locks behave, each with a number. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

uint64_t count_settings(void);

/* Puts a combination in force, and spells it out in `text`. Any count_settings() numbers in a row
 * give each one once. */
void apply_settings(uint64_t number, char* text, size_t size);

/* Gives one option a random value, though never `deflate`, on which the audit of a bout relies. */
void change_a_setting(void);

bool locks_deflate(void);
