"""Frames between a client and the resident, once each has proved itself. They are bytes, and never pickles."""

import json
import os
import socket
import sys
import threading
from contextlib import suppress
from enum import Enum
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, answer_challenge, deliver_challenge
from typing import TYPE_CHECKING, Any

from vault.contact.addresses import Address

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

# A client may outlive an upgrade. Raise this with any change to the frames, and such a client works alone.
REVISION = 1
SILENT_SECONDS = 1.75  # a resident that says nothing for so long is taken to be stopped or hung
ENDED = (OSError, EOFError, AuthenticationError)


class Frame(Enum):
    GREETING = b"G"  # the client's first: its role, project and flags
    WELCOME = b"W"  # the answer, with the number of clients and the end of an unlock
    REFUSAL = b"X"  # or this, for another revision
    READY = b"R"  # names the tools that only read. No line is begun before it
    LINE = b"L"  # a line of MCP, a hook's input, or a hook's output
    PING = b"?"
    PONG = b"!"
    END = b"E"  # the host has closed the client's input
    BYE = b"B"  # the resident's last: whatever it has not answered, it has not begun


class Channel:
    """One thread may receive while others send. Every method raises one of `ENDED` once the other side is gone."""

    def __init__(self, connection: "Connection[Any, Any]") -> None:
        self._connection, self._sending = connection, threading.Lock()

    @classmethod
    def to_resident(cls, address: Address) -> "Channel":
        """Waits without end for one that is stopped."""
        if not address.has_our_socket_folder():
            raise FileNotFoundError
        connection = Client(address.socket)
        answer_challenge(connection, address.client_secret.encode())
        deliver_challenge(connection, address.resident_secret.encode())
        return cls(connection)

    @classmethod
    def to_client(cls, connection: "Connection[Any, Any]", address: Address) -> "Channel":
        deliver_challenge(connection, address.client_secret.encode())
        answer_challenge(connection, address.resident_secret.encode())
        return cls(connection)

    def send(self, frame: Frame, body: bytes = b"") -> None:
        with self._sending:
            self._connection.send_bytes(frame.value + body)

    def send_json(self, frame: Frame, value: object) -> None:
        self.send(frame, json.dumps(value).encode())

    def receive(self, seconds: float | None = None) -> tuple[Frame, bytes]:
        if seconds is not None and not self._connection.poll(seconds):
            raise TimeoutError
        received = self._connection.recv_bytes()
        return Frame(received[:1]), received[1:]

    def close(self) -> None:
        """Only once no thread receives any more."""
        with self._sending:
            self._connection.close()

    def hang_up(self) -> None:
        """Also frees any thread that waits on it. The descriptor is closed when the last of them lets go."""
        with suppress(OSError):
            if sys.platform == "win32":
                self._connection.close()
            else:
                with socket.socket(fileno=os.dup(self._connection.fileno())) as duplicate:
                    duplicate.shutdown(socket.SHUT_RDWR)
