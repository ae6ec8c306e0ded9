"""What a process did to a folder, and the folders that a power cut could leave at any moment of it.

The disk promises only what POSIX does. A file's bytes last once that file is flushed, and a name lasts once
its folder is. Anything else may be lost, sector by sector and name by name. A rename is never half done.
Linux's `syncfs` flushes everything.
"""

import os
import struct
from collections import defaultdict
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

SECTOR = 512
_HEAD = struct.Struct("=4Q")  # kind, inode, offset, and the size of what follows: see recorder.c


@dataclass(eq=False)
class Node:
    """A file with its bytes, or a folder with its nodes by name, as the recording began."""

    content: bytes | dict


@dataclass
class Event:
    kind: str  # write, truncate, names, flush or say
    node: Node | None = None
    offset: int = 0
    data: bytes = b""
    names: list = field(default_factory=list)  # each is a folder, a name, and its new node or None
    flushed: float = inf  # the number of the event that made it last


class Recording:
    def __init__(self, root):
        """Begin from the folder as it is now, all of which counts as flushed."""
        self.root, self.events, self._nodes = Path(root), [], {}
        self._top = self._scan(self.root)

    def _scan(self, path):
        content = (
            {one.name: self._scan(one) for one in path.iterdir()} if path.is_dir() else path.read_bytes()
        )
        self._nodes[path.stat().st_ino] = node = Node(content)
        return node

    def read(self, log):
        """Take in the recorder's log, and check that it accounts for the folder as it is now."""
        entries, unflushed = _Changed(), defaultdict(list)

        def place(path):
            *above, name = Path(os.path.normpath(os.fsdecode(path))).relative_to(self.root).parts
            folder = self._top
            for part in above:
                folder = entries[folder][part]
            return folder, name

        for kind, inode, offset, data in _entries(log):
            if kind in "CD":
                self._nodes[inode] = Node(b"" if kind == "C" else {})
                event = Event("names", names=[(*place(data), self._nodes[inode])])
            elif kind == "U":
                event = Event("names", names=[(*place(data), None)])
            elif kind in "RL":
                (folder, name), target = map(place, data.split(b"\0"))
                gone = [(folder, name, None)] if kind == "R" else []
                event = Event("names", names=[*gone, (*target, entries[folder][name])])
            elif kind == "S":
                event = Event("say", data=data)
            elif kind == "A":
                event = Event("flush")
            elif inode in self._nodes:
                event = Event(
                    {"W": "write", "T": "truncate", "F": "flush"}[kind], self._nodes[inode], offset, data
                )
            else:
                continue  # a temporary file with no name
            entries.rename(event.names)
            if event.kind == "flush":
                for node in [event.node] if event.node else list(unflushed):
                    for earlier in unflushed.pop(node, ()):
                        earlier.flushed = min(earlier.flushed, len(self.events))
            elif event.kind != "say":
                for node in [folder for folder, *_ in event.names] or [event.node]:
                    unflushed[node].append(event)
            self.events.append(event)
        replayed, real = (
            self.files(len(self.events), None, names=1, data=1),
            Recording(self.root).files(0, None),
        )
        # SQLite maps its log's index into memory, and builds it afresh after a cut.
        missed = [
            p for p in {*replayed, *real} if replayed.get(p, 0) != real.get(p, 0) and not p.endswith("-shm")
        ]
        assert not missed, f"The recorder missed a write to {missed}."

    def said(self, moment):
        return b"".join(event.data for event in self.events[:moment] if event.kind == "say")

    def files(self, moment, chance, *, names=0, data=0):
        """Each path's bytes, or None for a folder, after a cut just before event number `moment`.

        `names` and `data` are the odds that a name, or a sector, reached the disk without a flush.
        """

        def lasts(event, odds):
            return event.flushed < moment or odds == 1 or (odds and chance.random() < odds)

        now = _Changed()
        for event in self.events[:moment]:
            if event.kind == "names" and lasts(event, names):
                now.rename(event.names)
            elif event.kind == "truncate" and lasts(event, data):
                now.write(event.node, event.offset, b"")
                del now[event.node][event.offset :]
            elif event.kind == "write":
                for start in range(-(event.offset % SECTOR), len(event.data), SECTOR):
                    if lasts(event, data):
                        at = max(start, 0)
                        now.write(event.node, event.offset + at, event.data[at : start + SECTOR])
        return dict(now.walk(self._top))


class _Changed(dict):
    """Each node's content, copied when it is first wanted."""

    def __missing__(self, node):
        self[node] = dict(node.content) if isinstance(node.content, dict) else bytearray(node.content)
        return self[node]

    def rename(self, names):
        for folder, name, node in names:
            self[folder].pop(name, None)
            if node:
                self[folder][name] = node

    def write(self, node, offset, data):
        content = self[node]
        content += bytes(max(0, offset - len(content)))
        content[offset : offset + len(data)] = data

    def walk(self, folder, above=""):
        for name, node in sorted(self[folder].items()):
            if isinstance(node.content, dict):
                yield above + name, None
                yield from self.walk(node, f"{above}{name}/")
            else:
                yield above + name, bytes(self[node])


def _entries(log):
    with log.open("rb") as file:
        while head := file.read(_HEAD.size):
            kind, inode, offset, size = _HEAD.unpack(head)
            yield chr(kind), inode, offset, file.read(size)


def put(files, root):
    root.mkdir()
    for name, content in files.items():
        (root / name).mkdir() if content is None else (root / name).write_bytes(content)
