/* Linux's socket calls that Python lacks, or makes too slowly. None blocks, and each returns a
 * count or a negative errno. Elsewhere they are never called, and fail with ENOSYS. */

#include <errno.h>
#include <stddef.h>
#include <string.h>

enum { DATAGRAMS_A_CALL = 64, SOCKETS_A_CALL = 512, HOST_TEXT_BYTES = 64 };

/* Both ends of a UDP path. Unused bytes are zero, so two can be compared as bytes. */
typedef struct {
    unsigned char peer[28];  /* A sockaddr_in or a sockaddr_in6. */
    unsigned char local[16]; /* The address that the peer sent to, or zeros if it is not known. */
} udp_path;

typedef struct {
    char *data;
    size_t size;  /* Before a read, the room in `data`. */
    double stamp; /* When it arrived, on the wall clock, or 0. */
    udp_path path;
} datagram;

#ifdef __linux__

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>

typedef union {
    struct cmsghdr alignment;
    char bytes[CMSG_SPACE(sizeof(struct timeval)) + CMSG_SPACE(sizeof(struct in6_pktinfo))];
} control_buffer;

static inline int is_ipv4(const udp_path *path) {
    sa_family_t family;
    memcpy(&family, path->peer, sizeof family);
    return family == AF_INET;
}

static inline int switch_on(int fd, int level, int option) {
    int on = 1;
    return setsockopt(fd, level, option, &on, sizeof on) ? -errno : 0;
}

static inline int ask_for_stamps(int fd) { return switch_on(fd, SOL_SOCKET, SO_TIMESTAMP); }

static inline int ask_for_local_addresses(int fd, int ipv6) {
    return ipv6 ? switch_on(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO)
                : switch_on(fd, IPPROTO_IP, IP_PKTINFO);
}

/* Copy a message's timestamp and local address out of its ancillary data. */
static inline void read_control(struct msghdr *message, datagram *into) {
    into->stamp = 0;
    for (struct cmsghdr *c = CMSG_FIRSTHDR(message); c; c = CMSG_NXTHDR(message, c)) {
        if (c->cmsg_level == SOL_SOCKET && c->cmsg_type == SCM_TIMESTAMP) {
            struct timeval time;
            memcpy(&time, CMSG_DATA(c), sizeof time);
            into->stamp = time.tv_sec + time.tv_usec / 1e6;
        } else if (c->cmsg_level == IPPROTO_IP && c->cmsg_type == IP_PKTINFO) {
            memcpy(into->path.local, CMSG_DATA(c) + offsetof(struct in_pktinfo, ipi_spec_dst), 4);
        } else if (c->cmsg_level == IPPROTO_IPV6 && c->cmsg_type == IPV6_PKTINFO) {
            memcpy(into->path.local, CMSG_DATA(c) + offsetof(struct in6_pktinfo, ipi6_addr), 16);
        }
    }
}

/* Have a message leave from the address that its peer sends to. */
static inline void set_source(struct msghdr *message, control_buffer *room, const udp_path *path) {
    static const unsigned char unknown[sizeof path->local];
    if (!memcmp(path->local, unknown, sizeof unknown)) return;
    int ipv4 = is_ipv4(path);
    size_t size = ipv4 ? sizeof(struct in_pktinfo) : sizeof(struct in6_pktinfo);
    size_t place = ipv4 ? offsetof(struct in_pktinfo, ipi_spec_dst)
                        : offsetof(struct in6_pktinfo, ipi6_addr);
    memset(room, 0, sizeof *room);
    message->msg_control = room;
    message->msg_controllen = CMSG_SPACE(size);
    struct cmsghdr *c = CMSG_FIRSTHDR(message);
    c->cmsg_level = ipv4 ? IPPROTO_IP : IPPROTO_IPV6;
    c->cmsg_type = ipv4 ? IP_PKTINFO : IPV6_PKTINFO;
    c->cmsg_len = CMSG_LEN(size);
    memcpy(CMSG_DATA(c) + place, path->local, ipv4 ? 4 : 16);
}

/* List up to SOCKETS_A_CALL of an epoll's readable descriptors. The next call gives others first. */
static inline int find_readable(int epoll, int *descriptors) {
    struct epoll_event events[SOCKETS_A_CALL];
    int count = epoll_wait(epoll, events, SOCKETS_A_CALL, 0);
    if (count < 0) return -errno;
    for (int i = 0; i < count; i++) descriptors[i] = events[i].data.fd;
    return count;
}

static inline ptrdiff_t read_stream(int fd, datagram *into) {
    control_buffer control;
    struct iovec data = {into->data, into->size};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control
    };
    ssize_t size = recvmsg(fd, &message, MSG_DONTWAIT);
    if (size < 0) return -errno;
    read_control(&message, into);
    return size;
}

static inline ptrdiff_t write_stream(int fd, const char *data, size_t size) {
    ssize_t sent = send(fd, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    return sent < 0 ? -errno : sent;
}

/* `most` is at most DATAGRAMS_A_CALL. */
static inline int read_datagrams(int fd, datagram *into, int most) {
    struct mmsghdr messages[DATAGRAMS_A_CALL];
    struct iovec data[DATAGRAMS_A_CALL];
    control_buffer controls[DATAGRAMS_A_CALL];
    for (int i = 0; i < most; i++) {
        memset(&into[i].path, 0, sizeof into[i].path);
        data[i] = (struct iovec){into[i].data, into[i].size};
        messages[i].msg_hdr = (struct msghdr){
            .msg_name = into[i].path.peer, .msg_namelen = sizeof into[i].path.peer,
            .msg_iov = &data[i], .msg_iovlen = 1,
            .msg_control = &controls[i], .msg_controllen = sizeof controls[i],
        };
    }
    int count = recvmmsg(fd, messages, most, MSG_DONTWAIT, NULL);
    if (count < 0) return -errno;
    for (int i = 0; i < count; i++) {
        into[i].size = messages[i].msg_len;
        read_control(&messages[i].msg_hdr, &into[i]);
    }
    return count;
}

/* `count` is at most DATAGRAMS_A_CALL. It stops at the first that cannot be sent. */
static inline int write_datagrams(int fd, datagram *from, int count) {
    struct mmsghdr messages[DATAGRAMS_A_CALL];
    struct iovec data[DATAGRAMS_A_CALL];
    control_buffer controls[DATAGRAMS_A_CALL];
    for (int i = 0; i < count; i++) {
        udp_path *path = &from[i].path;
        data[i] = (struct iovec){from[i].data, from[i].size};
        messages[i].msg_hdr = (struct msghdr){
            .msg_name = path->peer,
            .msg_namelen = is_ipv4(path) ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6),
            .msg_iov = &data[i], .msg_iovlen = 1,
        };
        set_source(&messages[i].msg_hdr, &controls[i], path);
    }
    int sent = sendmmsg(fd, messages, count, MSG_DONTWAIT);
    return sent < 0 ? -errno : sent;
}

/* Write the peer's address as text, in at most HOST_TEXT_BYTES. */
static inline int peer_host(const udp_path *path, char *text) {
    int ipv4 = is_ipv4(path);
    size_t place = ipv4 ? offsetof(struct sockaddr_in, sin_addr)
                        : offsetof(struct sockaddr_in6, sin6_addr);
    return inet_ntop(ipv4 ? AF_INET : AF_INET6, path->peer + place, text, HOST_TEXT_BYTES) ? 0
                                                                                         : -errno;
}

#else

#define ask_for_stamps(fd) (-ENOSYS)
#define ask_for_local_addresses(fd, ipv6) (-ENOSYS)
#define find_readable(epoll, descriptors) (-ENOSYS)
#define read_stream(fd, into) (-ENOSYS)
#define write_stream(fd, data, size) (-ENOSYS)
#define read_datagrams(fd, into, most) (-ENOSYS)
#define write_datagrams(fd, from, count) (-ENOSYS)
#define peer_host(path, text) (-ENOSYS)

#endif
