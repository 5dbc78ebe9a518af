"""Which project a folder belongs to. Git's files are read directly, since hosts give servers no PATH to find git on."""

import re
from pathlib import Path

_REMOTE = re.compile(r'^\s*\[remote "([^"\n]*)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.MULTILINE | re.IGNORECASE)
_ADDRESS = re.compile(r"[\w+]+://(?:.*@)?([^/:]+)(?::\d*)?/(.*)|(?:[^/]*@)?([^/\\:]{2,}):(?!//)(.*)")
_ONLY_IN_ONE_PROTOCOL = re.compile(r"^(?:alt)?ssh\.(?=[^/]+\.)|(?<=dev\.azure\.com)/v3|/_git(?=/)")


def project_of(directory: Path, *, clones_followed: int = 0) -> str | None:
    """The repository's remote, else the path of its main work tree. The root and the home folder are no project."""
    try:
        directory = directory.resolve()
        outside = (Path.home().resolve(), Path(directory.anchor))
        tree = next((folder for folder in (directory, *directory.parents) if (folder / ".git").exists()), None)
        if tree is None or tree in outside:
            return None
        git = tree / ".git"
        if git.is_file():
            git = tree / _read(git).removeprefix("gitdir:").strip()
        if (git / "commondir").is_file():
            git = git / _read(git / "commondir").strip()
        git = git.resolve()
        remotes = dict(_REMOTE.findall(_read(git / "config"))) if (git / "config").is_file() else {}
    except OSError:
        return None
    main_tree = git.parent if git.name == ".git" else git
    if not remotes:
        return _as_name(main_tree)
    url: str = remotes.get("origin", remotes[min(remotes)]).strip()
    if address := _ADDRESS.fullmatch(url):
        host, path = address.group(1, 2) if address[1] else address.group(3, 4)
        name = f"{host}/{path.split('?')[0].strip('/').removesuffix('.git')}".lower()
        return _ONLY_IN_ONE_PROTOCOL.sub("", name)
    source = (main_tree / url.removeprefix("file://")).resolve()
    source = source.parent if source.name == ".git" else source
    if (source / ".git").exists() and clones_followed < 8:
        return project_of(source, clones_followed=clones_followed + 1)
    return _as_name(source)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def _as_name(folder: Path) -> str:
    return folder.as_posix().encode(errors="backslashreplace").decode()
