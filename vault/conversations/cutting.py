"""The most that is kept of one turn."""

# Together they stay well within the passages that one record can have.
USER_BYTES, REPLY_BYTES, TITLE_BYTES = 128 << 10, 256 << 10, 512
_LEFT_OUT = "\n[the middle was left out]\n"


def to_fit(masked: str, most_bytes: int) -> str:
    """A text that is too long keeps its start, which has the request, and its end, which has the outcome."""
    encoded = masked.encode()
    if len(encoded) <= most_bytes:
        return masked
    half = (most_bytes - len(_LEFT_OUT)) // 2
    return encoded[:half].decode(errors="ignore") + _LEFT_OUT + encoded[-half:].decode(errors="ignore")
