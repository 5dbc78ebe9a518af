"""Which project a folder belongs to. Git's files are read directly, since hosts give servers no PATH to find git on."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_REMOTE = re.compile(r'^\s*\[remote "([^"\n]*)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.MULTILINE | re.IGNORECASE)
_ADDRESS = re.compile(r"[\w+]+://(?:.*@)?([^/:]+)(?::\d*)?/(.*)|(?:[^/]*@)?([^/\\:]{2,}):(?!//)(.*)")
_ONLY_IN_ONE_PROTOCOL = re.compile(r"^(?:alt)?ssh\.(?=[^/]+\.)|(?<=dev\.azure\.com)/v3|/_git(?=/)")
_MOST_NESTED = 8
_UNREADABLE = (OSError, ValueError, RuntimeError)  # the last two are for a NUL in a path, and a circle of links


class Checkout(NamedTuple):
    """Where a folder lies in git's terms, apart from its own project."""

    parents: tuple[str, ...] = ()  # the projects of which it is a submodule, the nearest first
    work_tree: str = ""  # git's name for the linked work tree that it is in, which outlasts a move


def checkout_of(directory: Path) -> Checkout:
    parents: list[str] = []
    linked: list[str] = []
    with suppress(*_UNREADABLE):
        tree = _tree_around(directory)
        while tree and len(parents) < _MOST_NESTED:
            own, common = _git_folders(tree)
            if own != common:
                linked.insert(0, _as_name(Path(own.name)))
                tree = _main_tree(common)
            tree = _superproject(tree)
            if not tree or not (parent := project_of(tree)):
                break
            parents.append(parent)
    return Checkout(tuple(parents), "/".join(linked))


def project_of(directory: Path, *, clones_followed: int = 0) -> str | None:
    """The repository's remote, else the path of its main work tree. The root and the home folder are no project."""
    try:
        if not (tree := _tree_around(directory)):
            return None
        _, git = _git_folders(tree)
        remotes = dict(_REMOTE.findall(_read(git / "config"))) if (git / "config").is_file() else {}
    except _UNREADABLE:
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


def _tree_around(directory: Path) -> Path | None:
    directory = directory.resolve()
    tree = next((folder for folder in (directory, *directory.parents) if (folder / ".git").exists()), None)
    return None if tree in (Path.home().resolve(), Path(directory.anchor)) else tree


def _git_folders(tree: Path) -> tuple[Path, Path]:
    """The work tree's own, and the one that all its repository's work trees share. For the main tree they are one."""
    own = tree / ".git"
    if own.is_file():
        own = tree / _read(own).removeprefix("gitdir:").strip()
    common = own / _read(own / "commondir").strip() if (own / "commondir").is_file() else own
    return own.resolve(), common.resolve()


def _main_tree(git: Path) -> Path:
    """A submodule's git folder lies within its parent's, and says where its files are."""
    elsewhere = _values(git / "config", "worktree")
    return (git / elsewhere[0]).resolve() if elsewhere else git.parent


def _superproject(tree: Path) -> Path | None:
    """The work tree that lists this one as a submodule. A clone that merely lies within another has none."""
    outer = _tree_around(tree.parent)
    return outer if outer and any(outer / path == tree for path in _values(outer / ".gitmodules", "path")) else None


def _values(config: Path, key: str) -> list[str]:
    """Those of `key` in any section of a file in git's format."""
    line = re.compile(rf'^[ \t]*{key}[ \t]*=[ \t]*"?([^"\n\0]+)', re.MULTILINE | re.IGNORECASE)
    return [value.strip() for value in line.findall(_read(config))] if config.is_file() else []


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def _as_name(folder: Path) -> str:
    return folder.as_posix().encode(errors="backslashreplace").decode()
