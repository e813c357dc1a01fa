/* The results of a run as JSON; docs/performance.md has the format. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include <jansson.h>

#include <stdbool.h>

/* With no rows or measurements yet. Takes over the reference to `hardware`. NULL on failure. */
json_t *results_create(const char *commit, json_t *hardware);

/* Adds the rows and measurements of `report`, each in the place of one of the same name. */
void results_add(json_t *results, const json_t *report);

/* Gives the commit and hardware of `results` to each row and measurement that names none. */
void results_label(json_t *results);

/* Adds those of an earlier run's file, if it exists, with the commit and hardware that they had
 * there. Says why and returns false if the file holds no results. */
bool results_load(json_t *results, const char *path);

#endif
