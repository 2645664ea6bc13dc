/* Stands in for the linker of a WebGL build. Preloaded into Mono, it has the functions that
 * WebGLTransport.cs imports, and passes each call to webgl_page.js as a line of text:
 *
 *     NAME ARGUMENT...     where a pointer is "@" and then the bytes from it, in hex
 *
 * The answer is the result, and then in hex the bytes that the call has received, if any.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *calls, *answers;

static void begin(const char *name) {
    if (!calls) {
        calls = fdopen(atoi(getenv("WEBGL_CALLS_FD")), "w");
        answers = fdopen(atoi(getenv("WEBGL_ANSWERS_FD")), "r");
    }
    fputs(name, calls);
}

static void put_number(int value) { fprintf(calls, " %d", value); }

static void put_bytes(const unsigned char *bytes, int count) {
    fputs(" @", calls);
    for (int at = 0; at < count; at++) fprintf(calls, "%02x", bytes[at]);
}

static void put_text(const char *text) { put_bytes((const unsigned char *)text, strlen(text) + 1); }

/* Returns the result, and copies that many bytes to `out` if there is one. */
static int finish(unsigned char *out) {
    int result;
    fputc('\n', calls);
    fflush(calls);
    if (fscanf(answers, "%d", &result) != 1) abort();
    for (int at = 0; out && at < result; at++) {
        if (fscanf(answers, "%2hhx", &out[at]) != 1) abort();
    }
    return result;
}

int TickwrightSocketOpen(const char *url) {
    begin(__func__);
    put_text(url);
    return finish(NULL);
}

int TickwrightSocketFetch(const char *method, const char *url, const char *token, const char *json) {
    begin(__func__);
    put_text(method);
    put_text(url);
    put_text(token);
    put_text(json);
    return finish(NULL);
}

int TickwrightSocketState(int id) {
    begin(__func__);
    put_number(id);
    return finish(NULL);
}

void TickwrightSocketSend(int id, const unsigned char *bytes, int offset, int count) {
    begin(__func__);
    put_number(id);
    put_bytes(bytes, offset + count);
    put_number(offset);
    put_number(count);
    finish(NULL);
}

int TickwrightSocketReceive(int id, unsigned char *buffer, int offset, int capacity) {
    begin(__func__);
    put_number(id);
    put_bytes(buffer, 0);
    put_number(offset);
    put_number(capacity);
    return finish(buffer + offset);
}

void TickwrightSocketClose(int id) {
    begin(__func__);
    put_number(id);
    finish(NULL);
}
