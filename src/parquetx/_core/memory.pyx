"""Native memory.

Small buffers come from malloc. Large ones are mapped on huge-page boundaries, because first
touching them 4 KiB at a time costs more than decoding into them. A few freed mappings are kept
for the next call.
"""

from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free, realloc
from posix.mman cimport MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, mmap, munmap

from parquetx._core.bits cimport atomic_add, atomic_load
from parquetx._core.pthread cimport (
    pthread_atfork,
    pthread_mutex_init,
    pthread_mutex_lock,
    pthread_mutex_t,
    pthread_mutex_unlock,
)
from parquetx._core.status cimport NO_MEMORY, fail


cdef extern from * nogil:
    """
    #include <sys/mman.h>
    #ifdef MADV_HUGEPAGE
    #define px_prefer_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
    #else
    #define px_prefer_huge_pages(start, size) ((void)0)
    #endif
    """
    void prefer_huge_pages "px_prefer_huge_pages"(void* start, size_t size)


cdef enum:
    HUGE_PAGE = 2 << 20
    MAPPING_UNIT = 64 << 10  # a multiple of every usual page size
    SMALLEST_MAPPING = 1 << 20
    # A tail this long takes longer to fault in as small pages than a huge page takes to clear.
    LONGEST_SMALL_TAIL = 512 << 10
    CACHE_BYTES = 64 << 20
    ALWAYS_CACHED = 8 << 20
    CACHE_SLOTS = CACHE_BYTES // SMALLEST_MAPPING

cdef int64_t LARGEST_BUFFER = <int64_t>1 << 46

cdef struct Mapping:
    uint8_t* start
    int64_t size

cdef int64_t live = 0
cdef pthread_mutex_t cache_lock
cdef Mapping cache[CACHE_SLOTS]
cdef int cached_count = 0
cdef int64_t cached_bytes = 0


cdef void lock_cache() noexcept nogil:
    pthread_mutex_lock(&cache_lock)


cdef void unlock_cache() noexcept nogil:
    pthread_mutex_unlock(&cache_lock)


pthread_mutex_init(&cache_lock, NULL)
pthread_atfork(lock_cache, unlock_cache, unlock_cache)


cdef inline int64_t round_up(int64_t size, int64_t unit) noexcept nogil:
    return (size + unit - 1) & -unit


cdef int64_t mapping_size(int64_t size) noexcept nogil:
    return round_up(size, HUGE_PAGE if size % HUGE_PAGE > LONGEST_SMALL_TAIL else MAPPING_UNIT)


cdef inline bint is_mapped(const Buffer* buffer) noexcept nogil:
    return buffer.capacity + PADDING >= SMALLEST_MAPPING


cdef Mapping take_cached(int64_t size) noexcept nogil:
    """The smallest cached mapping that holds `size` and wastes under a third of itself.

    If there is none, as much leaves the cache, so that it adds little to the peak of memory.
    """
    global cached_count, cached_bytes
    cdef Mapping best = Mapping(NULL, size + size // 2)
    cdef int index, best_index = 0
    lock_cache()
    for index in range(cached_count):
        if size <= cache[index].size <= best.size:
            best, best_index = cache[index], index
    if best.start != NULL:
        cached_count -= 1
        cached_bytes -= best.size
        cache[best_index] = cache[cached_count]
    else:
        shrink_cache(max(cached_bytes - size, <int64_t>ALWAYS_CACHED))
    unlock_cache()
    return best


cdef Mapping map_memory(int64_t size) noexcept nogil:
    cdef Mapping mapping = take_cached(size)
    if mapping.start != NULL:
        return mapping
    cdef uint8_t* region = <uint8_t*>mmap(
        NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0
    )
    if region == MAP_FAILED:
        return Mapping(NULL, 0)
    cdef int64_t head = -<uintptr_t>region & (HUGE_PAGE - 1)
    if head:
        munmap(region, head)
    munmap(region + head + size, HUGE_PAGE - head)
    prefer_huge_pages(region + head, size)
    return Mapping(region + head, size)


cdef void shrink_cache(int64_t size) noexcept nogil:
    """Unmap cached memory until at most `size` bytes are left. The lock is held."""
    global cached_count, cached_bytes
    while cached_bytes > size:
        cached_count -= 1
        cached_bytes -= cache[cached_count].size
        munmap(cache[cached_count].start, cache[cached_count].size)


cdef void unmap_memory(Mapping mapping) noexcept nogil:
    global cached_count, cached_bytes
    if mapping.size > CACHE_BYTES // 2:
        munmap(mapping.start, mapping.size)
        return
    lock_cache()
    shrink_cache(CACHE_BYTES - mapping.size)
    cache[cached_count] = mapping
    cached_count += 1
    cached_bytes += mapping.size
    unlock_cache()


cdef Status out_of_memory(int64_t size, Error* error) noexcept nogil:
    return fail(error, NO_MEMORY, "could not allocate %lld bytes", <long long>size)


cdef Status grow(Buffer* buffer, int64_t extra, Error* error) noexcept nogil:
    if extra < 0 or extra > LARGEST_BUFFER:
        return out_of_memory(extra, error)
    cdef int64_t kept = buffer.size
    cdef Mapping block = Mapping(NULL, max(kept + extra, 2 * buffer.capacity) + PADDING)
    if block.size < SMALLEST_MAPPING:
        block.start = <uint8_t*>realloc(buffer.data, block.size)
        if block.start == NULL:
            return out_of_memory(block.size, error)
        if buffer.data == NULL:
            atomic_add(&live, 1)
    else:
        block = map_memory(mapping_size(block.size))
        if block.start == NULL:
            return out_of_memory(kept + extra, error)
        atomic_add(&live, 1)
        if kept:
            memcpy(block.start, buffer.data, kept)
        release(buffer)
    buffer[0] = Buffer(block.start, kept, block.size - PADDING)
    return OK


cdef void trim(Buffer* buffer) noexcept nogil:
    """Give back the part of a large buffer that was reserved on an estimate and not used."""
    cdef int64_t mapped = buffer.capacity + PADDING
    cdef int64_t needed = round_up(buffer.size + PADDING, HUGE_PAGE)
    if needed < mapped:
        munmap(buffer.data + needed, mapped - needed)
        buffer.capacity = needed - PADDING


cdef void release(Buffer* buffer) noexcept nogil:
    if buffer.data == NULL:
        return
    if is_mapped(buffer):
        unmap_memory(Mapping(buffer.data, buffer.capacity + PADDING))
    else:
        free(buffer.data)
    atomic_add(&live, -1)
    buffer[0] = Buffer(NULL, 0, 0)


cdef void* allocate(int64_t count, int64_t size, Error* error) noexcept nogil:
    cdef void* memory = calloc(max(count, 1), size)
    if memory == NULL:
        out_of_memory(count * size, error)
    else:
        atomic_add(&live, 1)
    return memory


cdef void* allocate_or_raise(int64_t count, int64_t size) except NULL:
    cdef Error error
    cdef void* memory = allocate(count, size, &error)
    if memory == NULL:
        raise MemoryError(error.message.decode())
    return memory


cdef void deallocate(void* memory) noexcept nogil:
    if memory != NULL:
        free(memory)
        atomic_add(&live, -1)


def live_allocations():
    """The number of native allocations in use. Cached memory is not in use."""
    return atomic_load(&live)


def release_memory():
    """Return the cache of freed buffers, at most 64 MiB, to the operating system."""
    lock_cache()
    shrink_cache(0)
    unlock_cache()
