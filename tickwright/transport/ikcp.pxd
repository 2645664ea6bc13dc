"""The stock KCP engine. Its source comes from the aiokcp package, at build time."""

from libc.stdint cimport uint32_t


cdef extern from "ikcp.h":
    """
    /* The engine's own offsetof goes through a null pointer, which is undefined behaviour. */
    #undef IOFFSETOF
    #define IOFFSETOF offsetof
    #include "ikcp.c"
    """
    struct IQUEUEHEAD:
        IQUEUEHEAD* prev

    # Its first member is its place in a queue.
    struct IKCPSEG:
        IQUEUEHEAD node
        uint32_t cmd, frg, ts, sn, len, xmit
        char data[1]

    ctypedef struct ikcpcb:
        uint32_t conv, current, updated, rcv_nxt, nrcv_que, nsnd_que, nsnd_buf
        IQUEUEHEAD snd_buf

    ctypedef int (*OutputFunction)(const char* data, int size, ikcpcb* kcp, void* user) noexcept

    ikcpcb* ikcp_create(uint32_t conv, void* user)
    void ikcp_release(ikcpcb* kcp)
    void ikcp_setoutput(ikcpcb* kcp, OutputFunction output)
    int ikcp_setmtu(ikcpcb* kcp, int mtu)
    int ikcp_wndsize(ikcpcb* kcp, int send_window, int receive_window)
    int ikcp_nodelay(ikcpcb* kcp, int nodelay, int interval, int resend, int no_congestion_control)
    int ikcp_input(ikcpcb* kcp, const char* data, long size)
    int ikcp_peeksize(const ikcpcb* kcp)
    int ikcp_recv(ikcpcb* kcp, char* buffer, int size)
    int ikcp_send(ikcpcb* kcp, const char* data, int size)
    void ikcp_flush(ikcpcb* kcp)
    int ikcp_waitsnd(const ikcpcb* kcp)
