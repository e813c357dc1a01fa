/* The command line of frameweir-bench, over any list of benchmarks. */
#ifndef BENCH_SUITE_H
#define BENCH_SUITE_H

typedef struct benchmark {
    const char *name;
    const char *group; /* a second name, which it shares with others */
    void (*run)(void);
    int seconds; /* that its set-up, and each repeat, may take */
    const char *summary;
} benchmark;

/* Returns the exit status: 0 done, 1 a benchmark failed, 2 wrong usage. */
int suite_main(int argc, char **argv, const benchmark *list, int count);

#endif
