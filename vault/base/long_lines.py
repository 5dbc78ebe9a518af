"""Reading a host's lines, of which none is ever held beyond a limit."""

from typing import IO

MAX_LINE_BYTES = 8 << 20
END_BYTES = 1024  # enough to find the id of a request that is refused


def read_line(stream: IO[bytes]) -> bytes | None:
    """With its newline, or None at the end. Of one that is too long, only the start and the end are kept."""
    line = stream.readline(MAX_LINE_BYTES + 1)
    if len(line) > MAX_LINE_BYTES:
        end = b""
        while not (end or line).endswith(b"\n") and (piece := stream.readline(1 << 20)):
            end = (end + piece)[-END_BYTES:]
        line += end
    return (line if line.endswith(b"\n") else line + b"\n") if line else None


def is_too_long(line: bytes) -> bool:
    return len(line) > MAX_LINE_BYTES + 1
