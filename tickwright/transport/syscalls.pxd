from libc.stddef cimport ptrdiff_t


cdef extern from "syscalls.h":
    enum:
        DATAGRAMS_A_CALL
        SOCKETS_A_CALL
        HOST_TEXT_BYTES

    ctypedef struct udp_path:
        pass

    ctypedef struct datagram:
        char* data
        size_t size
        double stamp
        udp_path path

    int ask_for_stamps(int fd)
    int ask_for_local_addresses(int fd, int ipv6)
    int find_readable(int epoll, int* descriptors)
    ptrdiff_t read_stream(int fd, datagram* into)
    ptrdiff_t write_stream(int fd, const char* data, size_t size)
    int read_datagrams(int fd, datagram* into, int most)
    int write_datagrams(int fd, datagram* datagrams, int count)
    int peer_host(const udp_path* path, char* text)


# The moment of a read, on the loop's clock and on the wall clock, and how long bytes can have been
# waiting for it.
ctypedef struct ReadTime:
    double now
    double wall_now
    double longest_wait_s


cdef inline double arrival_time(ReadTime time, double stamp) noexcept:
    """A kernel's timestamp on the loop's clock. It is clamped, since the wall clock may step."""
    if stamp == 0:
        return time.now
    return time.now - min(max(time.wall_now - stamp, 0), time.longest_wait_s)
