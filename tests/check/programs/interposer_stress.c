/* Does what could break an interposer: an allocator that locks, locks before main() and in signal
 * handlers, forks among threads, cancellation, more threads and locks than the trace buffer holds,
 * and a mutex that is handed between threads. Prints "correct" if all went as without check. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(holds) ((holds) ? (void)0 : (fputs("not so: " #holds "\n", stderr), _exit(1)))

enum {
    WORKERS = 4,
    FORKS = 20,
    MANY_THREADS = 2200,
    NESTED = 40,
    SMALL_STACK = 1 << 18,
    HEAP = 1 << 24,
    ALIGNMENT = 16,
};

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER, lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t rendezvous;
static sem_t ticks;
static atomic_bool stop;
static long counter;

/* Each block follows its size, and none is given back. */
void *malloc(size_t size) {
    static _Alignas(ALIGNMENT) char heap[HEAP];
    static size_t used;

    pthread_mutex_lock(&heap_lock);
    char *block = heap + used;
    used += ALIGNMENT + (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    EXPECT(used <= HEAP);
    pthread_mutex_unlock(&heap_lock);
    memcpy(block, &size, sizeof size);
    return block + ALIGNMENT;
}

void *calloc(size_t count, size_t size) {
    return realloc(NULL, count * size);
}

void *realloc(void *old, size_t size) {
    void *block = malloc(size);
    size_t had = 0;

    if (old) {
        memcpy(&had, (char *)old - ALIGNMENT, sizeof had);
        memcpy(block, old, had < size ? had : size);
    }
    return block;
}

void free(void *block) {
    (void)block;
}

static void tick(int number) {
    (void)number;
    sem_post(&ticks);
}

static void *count_up(void *own) {
    while (!stop) {
        errno = EDOM;
        pthread_mutex_lock(&lock);
        counter++;
        pthread_mutex_unlock(&lock);
        EXPECT(errno == EDOM);
        ++*(long *)own;
    }
    return own;
}

static void fork_among_threads(void) {
    pthread_t workers[WORKERS];
    long counts[WORKERS] = {0}, sum = 0;
    int status;

    sem_init(&ticks, 0, 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (int i = 0; i < WORKERS; i++)
        EXPECT(pthread_create(&workers[i], NULL, count_up, &counts[i]) == 0);

    for (int i = 0; i < FORKS; i++) {
        const pid_t child = fork();
        pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;

        if (child == 0)
            _exit(pthread_mutex_lock(&own) || pthread_mutex_unlock(&own));
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
    }

    stop = 1;
    for (int i = 0; i < WORKERS; i++) {
        void *result;

        EXPECT(pthread_join(workers[i], &result) == 0 && result == &counts[i]);
        sum += counts[i];
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    EXPECT(sum == counter);
}

static void unlock(void *mutex) {
    pthread_mutex_unlock(mutex);
}

static void *wait_for_ever(void *unused) {
    pthread_mutex_lock(&lock);
    pthread_cleanup_push(unlock, &lock);
    while (pthread_cond_wait(&never, &lock) == 0)
        continue;
    pthread_cleanup_pop(1);
    return unused;
}

static void *meet(void *unused) {
    pthread_barrier_wait(&rendezvous);
    return unused;
}

static void run_many_threads(void) {
    static pthread_t threads[MANY_THREADS];
    pthread_attr_t small;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, SMALL_STACK);
    pthread_barrier_init(&rendezvous, NULL, MANY_THREADS);
    for (int i = 0; i < MANY_THREADS; i++)
        EXPECT(pthread_create(&threads[i], &small, meet, NULL) == 0);
    for (int i = 0; i < MANY_THREADS; i++)
        EXPECT(pthread_join(threads[i], NULL) == 0);
}

static void *unlock_late(void *mutex) {
    sleep(2);
    unlock(mutex);
    return NULL;
}

int main(void) {
    static pthread_mutex_t nested[NESTED];
    pthread_t thread;
    void *result;

    fork_among_threads();
    run_many_threads();

    EXPECT(pthread_create(&thread, NULL, wait_for_ever, NULL) == 0 && pthread_cancel(thread) == 0);
    EXPECT(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);

    for (int i = 0; i < NESTED; i++)
        EXPECT(pthread_mutex_lock(&nested[i]) == 0);
    EXPECT(pthread_mutex_trylock(&nested[0]) == EBUSY);
    EXPECT(pthread_create(&thread, NULL, unlock_late, &nested[0]) == 0);
    EXPECT(pthread_mutex_lock(&nested[0]) == 0);
    for (int i = 0; i < NESTED; i++)
        EXPECT(pthread_mutex_unlock(&nested[i]) == 0);

    pthread_mutex_lock(&lock);
    EXPECT(pthread_cond_timedwait(&never, &lock, &(struct timespec){0}) == ETIMEDOUT);
    EXPECT(syscall(SYS_getpid) == getpid() && syscall(SYS_close, -1) == -1 && errno == EBADF);
    puts("correct");
    return 0;
}
