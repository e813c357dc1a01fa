/* Computes the utilization of each lane and stage over an interval, from a pipeline's
 * statistics. */
#include "utilization.h"

#include <jansson.h>

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static const json_t *item_of(const json_t *stats, const char *list, size_t index) {
    return json_array_get(json_object_get(stats, list), index);
}

static double percent_busy(const json_t *before, const json_t *after, const char *list,
                           size_t index) {
    const double from = number_at(before, "seconds"), to = number_at(after, "seconds");

    return 100 *
           (to * number_at(item_of(after, list, index), "busy") -
            from * number_at(item_of(before, list, index), "busy")) /
           (to - from);
}

static void note_summary(const json_t *before, const json_t *after) {
    static const char *const codecs[] = {"decoder", "encoder"};
    const json_t *memory = json_object_get(after, "memory");
    size_t busiest = 0;

    for (size_t i = 1; item_of(after, "lanes", i); i++) {
        if (percent_busy(before, after, "lanes", i) > percent_busy(before, after, "lanes", busiest))
            busiest = i;
    }
    bench_note("bottleneck %s at %.0f%%; median latency %.3f ms; %.0f MB device, %.0f MB host",
               text_at(item_of(after, "lanes", busiest), "name"),
               percent_busy(before, after, "lanes", busiest),
               number_at(json_object_get(after, "latency_ms"), "p50"),
               number_at(memory, "device_bytes") / 1e6, number_at(memory, "host_bytes") / 1e6);

    for (int i = 0; i < BENCH_COUNT(codecs); i++) {
        if (text_at(after, codecs[i]))
            bench_note("  %s: %s", codecs[i], text_at(after, codecs[i]));
    }
}

void utilization_note(const char *before_text, const char *after_text) {
    json_t *before = json_loads(before_text, 0, NULL), *after = json_loads(after_text, 0, NULL);
    const json_t *stage;

    if (!after)
        bench_fail("the pipeline has no statistics");
    note_summary(before, after);
    for (size_t i = 0; (stage = item_of(after, "stages", i)); i++)
        bench_note("  %3.0f%% busy, pool %3.0f, channels %.0f: %.50s",
                   percent_busy(before, after, "stages", i), number_at(stage, "pool"),
                   number_at(stage, "ways"), text_at(stage, "name"));
    json_decref(before);
    json_decref(after);
}

void utilization_note_pipeline(fwr_pipeline *pipeline) {
    char *now = fwr_pipeline_stats(pipeline);

    utilization_note(NULL, now);
    fwr_free(now);
}
