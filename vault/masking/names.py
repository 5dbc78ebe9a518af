"""Names of projects and clients, which are stored with records and so are masked too."""

from vault.base import inputs
from vault.masking.engine import mask


def project_name(name: object) -> str:
    return mask(inputs.text("project's name", name, inputs.MAX_NOTE).strip()).text


def client_name(name: str) -> str:
    readable = inputs.one_line(name[: inputs.MAX_NOTE].encode(errors="replace").decode())
    return mask(readable).text[:64] or "unknown"
