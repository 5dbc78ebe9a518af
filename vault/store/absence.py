"""Tells a vault that is out of reach from one that was never made or was deleted. Only those two may be made anew."""

import os
import weakref
from collections.abc import Callable
from contextlib import suppress

from vault.base.settings import Settings
from vault.custody import manifest as manifests
from vault.custody.anchors import Anchors
from vault.errors import StorageError

_OR_START_ANEW = "or start an empty vault there with `memseal init`"
_REPLACED = (
    "The vault's folder was moved away while it was open, and this is the one that has taken its place. "
    "If that was not meant, put the first one back and run `memseal init`."
)


class Absence:
    def __init__(self, settings: Settings, anchors: Anchors, notices: list[str]) -> None:
        self._settings, self._anchors, self._notices = settings, anchors, notices
        self._folder: int | None = None  # a descriptor, which goes along when the folder is moved
        self._close: Callable[[], object] = lambda: None
        self._is_accepted = False

    def watch(self) -> None:
        """The vault is there. Windows opens no folder, and moves none whose files are open."""
        if self._was_replaced():
            self._notices.append(_REPLACED)
        self.stop_watching()
        with suppress(OSError):
            self._folder = os.open(self._settings.home, os.O_RDONLY)
            self._close = weakref.finalize(self, os.close, self._folder)

    def stop_watching(self) -> None:
        self._folder, self._is_accepted = None, False
        self._close()

    def accept(self) -> None:
        """The owner wants a vault here, wherever the last one has gone."""
        self._is_accepted = True

    def require_real(self) -> None:
        """Call where no vault is found."""
        home = self._settings.home
        for path in self._settings.home_paths:
            for each in (path, *path.parents):
                if each.is_symlink() and not each.exists():
                    raise StorageError(
                        f"{each} is a link to {each.readlink()}, which is not there, so the vault is out of reach.",
                        "connect its drive, or mend or remove the link",
                    )
        if self._is_accepted:
            return
        if self._was_moved():
            raise StorageError(
                f"The vault was moved away from {home} while it was open.",
                f"move it back, start this program again with --home and its new place, {_OR_START_ANEW}",
            )
        for anchor in self._anchors.here():
            if anchor.drive and anchor.folder == str(home) and not os.path.ismount(anchor.drive):
                raise StorageError(
                    f"The vault in {home} is on a drive that is not mounted at {anchor.drive}.",
                    f"connect the drive, {_OR_START_ANEW}",
                )

    def _was_replaced(self) -> bool:
        if self._folder is not None:
            with suppress(OSError):
                os.stat(manifests.NAME, dir_fd=self._folder)
                return not os.path.samestat(os.fstat(self._folder), self._settings.home.stat())
        return False

    def _was_moved(self) -> bool:
        if self._folder is not None:
            with suppress(OSError):
                os.stat(manifests.NAME, dir_fd=self._folder)
                # Another process may just have made a vault in a folder that had been emptied.
                return not manifests.is_in(str(self._settings.home))
        return False
