/* The system calls of a swarm room's tick, and nothing else: the least CPU that a server could use.
 *
 * usage: floor tcp|udp SECONDS BYTES JOURNAL_FD SOCKET_FD...
 *
 * On each tick it reads what every player has sent, appends to a journal and checks its fence once
 * for each room, and sends each player BYTES. floor.py makes the sockets and plays the clients. */

#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "../tickwright/transport/syscalls.h"

enum { TICK_HZ = 30, PLAYERS_A_ROOM = 8, MOST_PLAYERS = 1024, RECORD_BYTES = 24 };

static char buffer[2048];
static int sockets[MOST_PLAYERS];
static datagram replies[MOST_PLAYERS];

static void read_streams(int poll) {
    struct epoll_event ready[MOST_PLAYERS];
    int count = epoll_wait(poll, ready, MOST_PLAYERS, 0);
    for (int i = 0; i < count; i++) {
        datagram into = {.data = buffer, .size = sizeof buffer};
        read_stream(ready[i].data.fd, &into);
    }
}

/* Each client's datagrams begin with its number. Returns how many clients are known. */
static int read_port(int port, int players) {
    static char buffers[DATAGRAMS_A_CALL][64];
    for (int count = DATAGRAMS_A_CALL; count == DATAGRAMS_A_CALL;) {
        datagram into[DATAGRAMS_A_CALL];
        for (int i = 0; i < DATAGRAMS_A_CALL; i++)
            into[i] = (datagram){.data = buffers[i], .size = sizeof buffers[i]};
        count = read_datagrams(port, into, DATAGRAMS_A_CALL);
        for (int i = 0; i < count; i++) {
            int number = (unsigned char)buffers[i][0];
            replies[number].path = into[i].path;
            if (number >= players) players = number + 1;
        }
    }
    return players;
}

static void write_port(int port, int players, size_t bytes) {
    for (int i = 0; i < players; i++) {
        replies[i].data = buffer;
        replies[i].size = bytes;
    }
    for (int first = 0; first < players; first += DATAGRAMS_A_CALL) {
        int left = players - first;
        write_datagrams(port, replies + first, left < DATAGRAMS_A_CALL ? left : DATAGRAMS_A_CALL);
    }
}

int main(int count, char **arguments) {
    if (count < 6 || count - 5 > MOST_PLAYERS) return 2;
    int is_udp = !strcmp(arguments[1], "udp"), journal = atoi(arguments[4]);
    int ticks = atoi(arguments[2]) * TICK_HZ, players = is_udp ? 0 : count - 5;
    size_t bytes = atoi(arguments[3]);
    int poll = epoll_create1(0);
    for (int i = 0; i < count - 5; i++) {
        sockets[i] = atoi(arguments[5 + i]);
        ask_for_stamps(sockets[i]);
        struct epoll_event event = {.events = EPOLLIN, .data.fd = sockets[i]};
        if (!is_udp) epoll_ctl(poll, EPOLL_CTL_ADD, sockets[i], &event);
    }
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    clock_t began = clock();
    long room_ticks = 0;
    for (int tick = 0; tick < ticks; tick++) {
        due.tv_nsec += 1000000000 / TICK_HZ;
        due.tv_sec += due.tv_nsec / 1000000000;
        due.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        if (is_udp) players = read_port(sockets[0], players);
        else read_streams(poll);
        for (int room = 0; room < players / PLAYERS_A_ROOM; room++, room_ticks++) {
            struct stat status;
            if (write(journal, buffer, RECORD_BYTES) < 0 || fstat(journal, &status)) return 1;
        }
        if (is_udp) write_port(sockets[0], players, bytes);
        else for (int i = 0; i < players; i++) write_stream(sockets[i], buffer, bytes);
    }
    printf("%f\n", (clock() - began) * 1000.0 / CLOCKS_PER_SEC / room_ticks);
    return 0;
}
