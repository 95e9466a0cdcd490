"""Requests to parol6-server, and finding out which version it is."""

import itertools
import select
import socket
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from parol6_core.errors import Refusal
from parol6_driver import protocol
from parol6_driver.protocol import Reply, Request, Version

DEFAULT_ADDRESS = "127.0.0.1:5001"
_TRIES, _REPLY_S = 10, 0.2


class Exchange:
    """One request on a socket of its own, so that a late reply is never taken for another's."""

    def __init__(self, server: tuple[str, int], request: Request, version: Version, number: int):
        self._server, self._version, self._number = server, version, number
        self._datagram = protocol.encode(request, version, number)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    def send(self) -> None:
        """A datagram that cannot be sent counts as lost."""
        with suppress(OSError):
            self._socket.connect(self._server)
            self._socket.send(self._datagram)

    def replies(self, timeout: float = 0.0) -> Iterator[Reply]:
        """Those that have arrived, after waiting up to `timeout` for the first."""
        select.select([self._socket], [], [], timeout)
        with suppress(OSError):
            while True:
                data = self._socket.recv(65536)
                if reply := protocol.decode_reply(data, self._version, self._number):
                    yield reply

    def close(self) -> None:
        self._socket.close()


class Link:
    """It takes no locks, so any thread and a signal handler may use it at once."""

    def __init__(self, address: str) -> None:
        self.address, self.server = address, _resolve(address)
        self._numbers = itertools.count(1)
        self.version = self._identify()

    def exchange(self, request: Request) -> closing[Exchange]:
        return closing(Exchange(self.server, request, self.version, next(self._numbers)))

    def ask(self, query: int) -> Any:
        """The answer to a read-only request, which is repeated if need be."""
        with self.exchange([query]) as exchange:
            for _ in range(_TRIES):
                exchange.send()
                for reply in exchange.replies(_REPLY_S):
                    if reply.kind == protocol.REFUSED:
                        raise self._unsupported()
                    if _answers(reply, query):
                        return reply.content[1]
        raise self._unanswered()

    def _identify(self) -> Version:
        """Both probes only read, whichever version gets them."""
        probes = {Version.PROTOCOL_2: protocol.PING, Version.RELEASE_0_4: protocol.IS_SIMULATOR}
        for _ in range(_TRIES):
            for version, query in probes.items():
                with closing(Exchange(self.server, [query], version, 1)) as exchange:
                    exchange.send()
                    for reply in exchange.replies(_REPLY_S):
                        if _answers(reply, query):
                            return version
                        if version is Version.RELEASE_0_4:
                            raise self._unsupported()
            time.sleep(0.01)
        raise self._unanswered()

    def _unsupported(self) -> Refusal:
        return Refusal(
            f"The server at {self.address} is neither parol6-server 0.4.0 nor one of protocol 2, "
            "and older ones take our commands for other moves. Install release 0.4.0."
        )

    def _unanswered(self) -> Refusal:
        return Refusal(
            f"Nothing answers at {self.address}. Check the address, and start the server: "
            "parol6-server --host 127.0.0.1 --serial DEVICE"
        )


def _answers(reply: Reply, query: int) -> bool:
    return reply.kind == protocol.ANSWER and reply.content[0] == protocol.ANSWER_TYPES[query]


def port_number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) <= 5 and 0 < int(text) < 65536 else None


def _resolve(address: str) -> tuple[str, int]:
    host, _, text = address.strip().rpartition(":")
    port = port_number(text)
    if not host or port is None:
        raise Refusal(f"'{address}' is not an arm's address. Give HOST:PORT, as {DEFAULT_ADDRESS}.")
    try:
        return socket.gethostbyname(host), port
    except (OSError, UnicodeError) as error:
        raise Refusal(f"There is no host '{host}'. Check the arm's address.") from error
