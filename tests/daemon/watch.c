/*
 * Linked into a copy of lyapd, which all the daemon's tests run. It aborts if a control thread
 * allocates or frees, at any time. SIGUSR1 steps its wall clock back; SIGUSR2 stalls the fast loop.
 */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define WALL_STEP_SECONDS 60

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*, readability-inconsistent-declaration*) */

static _Thread_local bool is_watched, is_fast;
static atomic_bool is_stepped, is_stalled;

static void note_allocation(void)
{
    static const char complaint[] = "a control thread used the allocator\n";
    if (!is_watched)
        return;
    is_watched = false;
    if (write(STDERR_FILENO, complaint, sizeof complaint - 1))
        abort();
}

#ifdef SANITIZED
void __sanitizer_malloc_hook(const volatile void *memory, size_t size);
void __sanitizer_free_hook(const volatile void *memory);

void __sanitizer_malloc_hook(const volatile void *memory, size_t size)
{
    (void)memory, (void)size;
    note_allocation();
}

void __sanitizer_free_hook(const volatile void *memory)
{
    (void)memory;
    note_allocation();
}
#else
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);

void *malloc(size_t size)
{
    note_allocation();
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    note_allocation();
    return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    note_allocation();
    return __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    note_allocation();
    return __libc_memalign(alignment, size);
}

int posix_memalign(void **memory, size_t alignment, size_t size)
{
    *memory = aligned_alloc(alignment, size);
    return *memory ? 0 : ENOMEM;
}

void free(void *memory)
{
    note_allocation();
    __libc_free(memory);
}
#endif

int clock_gettime(clockid_t clock, struct timespec *time)
{
    while (is_fast && is_stalled)
        sleep(1);
    int status = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME && is_stepped)
        time->tv_sec -= WALL_STEP_SECONDS;
    return status;
}

static void on_signal(int number)
{
    *(number == SIGUSR1 ? &is_stepped : &is_stalled) = true;
}

__attribute__((constructor)) static void listen_for_signals(void)
{
    signal(SIGUSR1, on_signal);
    signal(SIGUSR2, on_signal);
}

static void *watch(void *(*run)(void *), void *argument)
{
    is_watched = true;
    /* So that a test can show that the watch works. */
    if (getenv("LYAP_TEST_ALLOCATE")) {
        void *volatile memory = malloc(1);
        free(memory);
    }
    void *result = run(argument);
    is_watched = false;
    return result;
}

void *__real_fast_run(void *fast);
void *__real_slow_run(void *shared);
void *__wrap_fast_run(void *fast);
void *__wrap_slow_run(void *shared);

void *__wrap_fast_run(void *fast)
{
    is_fast = true;
    return watch(__real_fast_run, fast);
}

void *__wrap_slow_run(void *shared)
{
    return watch(__real_slow_run, shared);
}

/* NOLINTEND(bugprone-reserved-identifier, cert-dcl*, readability-inconsistent-declaration*) */
