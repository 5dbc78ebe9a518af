"""What file managers leave in the folders that they show. None of it holds anything of ours."""

# macOS's `Icon\r` has two more spellings, which it gets from rclone and from a Windows share.
_ICONS = {"icon\r", "icon\u240d", "icon\uf00d"}
_NAMES = {".ds_store", ".localized", ".directory", "thumbs.db", "ehthumbs.db", "desktop.ini", *_ICONS}


def is_clutter(name: str) -> bool:
    """`._NAME` is where macOS keeps the attributes of NAME, on a disk that cannot."""
    return name.lower() in _NAMES or name.startswith("._")
