"""HTTP's range requests, for responses that are written a piece at a time."""

from aiohttp import hdrs, web


def apply_range(request: web.Request, response: web.StreamResponse, size: int) -> range:
    """Set a response's status and length for the part of a file that is asked for, and return it.

    The range is empty, and the status 416, if the request is for bytes that the file lacks. Set
    the response's ETag first, if it has one.
    """
    response.headers[hdrs.ACCEPT_RANGES] = "bytes"
    part = range(size)
    if (wanted := _wanted_range(request, response.headers.get(hdrs.ETAG))) is not None:
        part = part[wanted]
        response.set_status(206 if part else 416)
        span = f"{part.start}-{part.stop - 1}" if part else "*"
        response.headers[hdrs.CONTENT_RANGE] = f"bytes {span}/{size}"
    response.content_length = len(part)
    return part


def _wanted_range(request: web.Request, etag: str | None) -> slice | None:
    """Return the range that a request asks for, or None for the whole file.

    HTTP has a server ignore a range that it does not understand, or that is for another version of
    the file.
    """
    if hdrs.RANGE not in request.headers or request.headers.get(hdrs.IF_RANGE, etag) != etag:
        return None
    try:
        return request.http_range
    except ValueError:
        return None
