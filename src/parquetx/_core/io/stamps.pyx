"""Tells whether any of many local files has changed, on the pool and without opening one."""

from libc.errno cimport errno
from libc.stdint cimport int64_t, uint64_t
from posix.stat cimport stat, struct_stat

from parquetx._core.runtime.memory cimport allocate_or_raise, deallocate
from parquetx._core.runtime.pool cimport Worker, run_jobs
from parquetx._core.runtime.status cimport OK, Error, Status, reset_error, to_exception


cdef extern from * nogil:
    """
    #ifdef __APPLE__
    #define st_ctim st_ctimespec
    #endif
    #define px_changed_at(status) \\
        ((int64_t)(status)->st_ctim.tv_sec * 1000000000 + (status)->st_ctim.tv_nsec)
    """
    int64_t changed_at "px_changed_at"(const struct_stat* status)


cdef enum:
    FILES_IN_A_JOB = 128

cdef struct Stamp:
    uint64_t inode
    int64_t size  # or the error's number, negated
    int64_t changed_at

cdef struct Work:
    const char** paths
    Stamp* stamps
    int64_t count


def stamp_files(tuple paths not None, int threads):
    """Bytes that change with any of the files. The `paths` are bytes too."""
    cdef Work work = Work(NULL, NULL, len(paths))
    cdef int64_t index, jobs = (work.count + FILES_IN_A_JOB - 1) // FILES_IN_A_JOB
    cdef bytes path
    cdef Error error
    cdef Status status
    if not paths:
        return b""
    reset_error(&error)
    try:
        work.paths = <const char**>allocate_or_raise(work.count, sizeof(char*))
        work.stamps = <Stamp*>allocate_or_raise(work.count, sizeof(Stamp))
        for index, path in enumerate(paths):
            work.paths[index] = path
        with nogil:
            status = run_jobs(stamp_job, &work, jobs, min(threads, jobs), &error)
        if status:
            raise to_exception(&error)
        return (<const char*>work.stamps)[:work.count * sizeof(Stamp)]
    finally:
        deallocate(work.paths)
        deallocate(work.stamps)


cdef Status stamp_job(void* context, int64_t job, Worker* worker) noexcept nogil:
    cdef Work* work = <Work*>context
    cdef struct_stat status
    cdef int64_t index, start = job * FILES_IN_A_JOB
    for index in range(start, min(start + FILES_IN_A_JOB, work.count)):
        if stat(work.paths[index], &status):
            work.stamps[index].size = -errno
        else:
            work.stamps[index] = Stamp(status.st_ino, status.st_size, changed_at(&status))
    return OK
