"""One connection to the resident, from its proof to its end. Each has threads of its own, so none holds up another.

It is a client's or an onlooker's. A client is a server or a hook, and acts as an agent: nothing here leads to what is
the owner's. An onlooker only asks how the resident is.
"""

import json
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Listener
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vault.base import files, patience
from vault.base.hook_call import HookCall
from vault.contact.addresses import Address
from vault.contact.channel import REVISION, Channel, Frame
from vault.resident.serving import HostSession
from vault.resident.stay import Stay

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

    from vault.internal import InternalVault

_SECONDS_AFTER_A_FAULT = 0.1


class Attendant:
    def __init__(self, stay: Stay, address: Address) -> None:
        self._stay, self._address = stay, address
        self._first_client, self._first_server = threading.Lock(), threading.Lock()  # taken once, and never released

    def accept_from(self, listener: Listener) -> None:
        while True:
            try:
                connection = listener.accept()
                threading.Thread(target=self._attend, args=(connection,), daemon=True).start()
                del connection  # or it would stay open after its thread
            except (OSError, RuntimeError):  # out of descriptors or threads
                time.sleep(_SECONDS_AFTER_A_FAULT)

    def _attend(self, connection: "Connection[Any, Any]") -> None:
        try:
            channel = Channel.to_client(connection, self._address)
            greeting = json.loads(channel.receive()[1])
            if greeting["revision"] != REVISION:
                channel.send(Frame.REFUSAL)
            elif self._stay.is_over(compare_all_code=True):
                channel.send(Frame.BYE)
            elif greeting["role"] == "server":
                self._serve(channel, greeting)
            elif greeting["role"] == "hook":
                self._answer_hook(channel, greeting)
            else:
                self._welcome(channel)
                channel.receive()
                self._stay.is_over()
                channel.receive()  # an onlooker learns from the connection's end that this process is gone
        except Exception:  # noqa: BLE001 - the client sees its connection end, and does the work itself
            Channel(connection).hang_up()

    def _welcome(self, channel: Channel) -> None:
        channel.send_json(Frame.WELCOME, {"clients": self._stay.clients, "unlocked_until": self._stay.unlocked_until})

    def _vault_for(self, greeting: dict[str, Any], waits: patience.Patience) -> "InternalVault":
        if self._first_client.acquire(blocking=False):
            self._stay.vault().start_local_jobs()
        return self._stay.vault().in_surroundings(greeting["project"], Path(greeting["directory"]), waits)

    def _serve(self, channel: Channel, greeting: dict[str, Any]) -> None:
        session = HostSession(channel, self._stay)
        with self._stay.for_client(session.end_input):
            self._welcome(channel)
            with session.listening():
                vault = self._vault_for(greeting, patience.SERVER)
                with self._stay.importing:
                    from vault.server import groups, stdio
                stdio.silence_logs()
                if self._first_server.acquire(blocking=False):  # and not for a hook, which never downloads
                    self._stay.vault().start_background()
                vault.note_folder_soon()
                vault.warm_up_soon()
                session.serve(groups.assemble(vault, greeting["tools"], **greeting["flags"]))

    def _answer_hook(self, channel: Channel, greeting: dict[str, Any]) -> None:
        with self._stay.for_client(lambda: None):
            self._welcome(channel)
            call, should_distil = HookCall(**json.loads(channel.receive()[1])), False
            # As when it works alone, a hook says nothing of a fault.
            with files.showing_life(lambda: channel.send(Frame.PONG)), suppress(Exception):
                vault = self._vault_for(greeting, patience.HOOK)
                from vault.server import hook_events

                should_distil = hook_events.respond(
                    vault, greeting["event"], call, lambda answer: channel.send_json(Frame.LINE, answer._asdict())
                )
                if greeting["event"] == "session-start":
                    vault.warm_up_soon()
            channel.send(Frame.BYE)
            if should_distil:
                self._stay.vault().distill()
