"""A careless sync service. Each device has its own copy of a folder, and changes travel through a copy in the cloud."""

import os
from pathlib import Path


class Carrier:
    def __init__(self, folders, pick):
        self.folders, self.pick = folders, pick
        self.cloud = {}
        self.history = []  # each change that has reached the cloud: a name, and its content or None
        self._seen = {folder: {} for folder in folders}  # each copy, as the service last left it
        self._tick = 0

    def stamp(self, path):
        """Devices read in the order of the files' times, so the real clock would spoil a replay."""
        self._tick += 1
        os.utime(path, (self._tick, self._tick))

    def send(self, folder, share=1.0):
        """Takes about `share` of a device's changes to the cloud. Below 1, some files arrive cut off."""
        seen, present = self._seen[folder], read_folder(folder)
        for name in self._some_changes(seen, present, share):
            arrived = self._perhaps_cut(present.get(name), share)
            self.change(name, arrived)
            if arrived == present.get(name):
                _set(seen, name, arrived)

    def deliver(self, folder, share=1.0):
        """The same from the cloud to a device. A change that the device has not sent yet is left alone."""
        seen, present = self._seen[folder], read_folder(folder)
        for name in self._some_changes(seen, self.cloud, share):
            if present.get(name) == seen.get(name):
                arrived = self._perhaps_cut(self.cloud.get(name), share)
                self._write(folder / name, arrived)
                _set(seen, name, arrived)

    def carry_everything(self):
        for step in (self.send, self.deliver):
            for folder in self.folders:
                step(folder)

    def change(self, name, content):
        _set(self.cloud, name, content)
        self.history.append((name, content))

    def repeat_some(self):
        """Earlier creations and deletions arrive once more, a creation perhaps as a conflict copy."""
        for name, content in self.pick.sample(self.history, min(4, len(self.history))):
            is_conflict = content and self.pick.random() < 0.2
            self.change(name.replace(".seg", " (conflicted copy).seg") if is_conflict else name, content)

    def wipe(self, share=1.0):
        """Returns the names that are left, for a second step."""
        for name in sorted(self.cloud):
            if self.pick.random() < share:
                self.change(name, None)
        return sorted(self.cloud)

    def _some_changes(self, old, new, share):
        changed = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
        self.pick.shuffle(changed)
        return [name for name in changed if self.pick.random() < share]

    def _perhaps_cut(self, content, share):
        return (
            content[: self.pick.randrange(len(content))]
            if content and share < 1 and self.pick.random() < 0.2
            else content
        )

    def _write(self, path, content):
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            self.stamp(path)


def read_folder(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).glob("*/*")}


def _set(files, name, content):
    if content is None:
        files.pop(name, None)
    else:
        files[name] = content
