/* Shares the tiles of a job among threads. OpenMP's are those of torch, which would otherwise spin beside ours while
 * they wait for work. */
#include <stdint.h>
#ifndef _OPENMP
#include <pthread.h>
#endif

enum { MAX_THREADS = 64 };

typedef void Step(const void *job, int64_t tile, int64_t thread);
typedef struct {
    const void *job;
    Step *step;
    int64_t *next_tile, tiles, thread;
} Share;

static void *take_tiles(void *argument) {
    const Share *share = argument;
    for (int64_t tile; (tile = __atomic_fetch_add(share->next_tile, 1, __ATOMIC_RELAXED)) < share->tiles;)
        share->step(share->job, tile, share->thread);
    return 0;
}

static void run(const void *job, Step *step, int64_t tiles, int64_t threads) {
    const int count = threads < MAX_THREADS ? threads : MAX_THREADS;
    int64_t next_tile = 0;
    Share shares[MAX_THREADS];
    for (int i = 0; i < count; i++) shares[i] = (Share){job, step, &next_tile, tiles, i};
#ifdef _OPENMP
#pragma omp parallel for num_threads(count)
    for (int i = 0; i < count; i++) take_tiles(shares + i);
#else
    pthread_t others[MAX_THREADS];
    int started = 1;
    while (started < count && !pthread_create(others + started, 0, take_tiles, shares + started)) started++;
    take_tiles(shares);
    while (--started) pthread_join(others[started], 0);
#endif
}
