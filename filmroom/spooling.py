"""Waitress keeps a large request in a temporary file, and hangs up if the disk is full. We answer with the cause."""

import io
from contextlib import suppress
from typing import Any

from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from foundation.refusals import DiskFull, is_out_of_room


class _LostBody(io.BytesIO):
    def read(self, size: int | None = -1) -> bytes:
        raise DiskFull("The disk for temporary files is full.")

    def readline(self, size: int | None = -1) -> bytes:
        return self.read()


class _Body(OverflowableBuffer):
    """Takes the rest of a request that it cannot keep, since a sender reads no answer until it has sent all."""

    is_lost = False
    length = 0

    def append(self, s: bytes) -> None:
        self.length += len(s)
        if self.is_lost:
            return
        try:
            super().append(s)
        except OSError as error:
            if not is_out_of_room(error):
                raise
            self.is_lost = True
            self.close()

    def __len__(self) -> int:
        return self.length

    def getfile(self) -> Any:
        return _LostBody() if self.is_lost else super().getfile()

    def close(self) -> None:
        with suppress(OSError):  # closing tries once more to write
            super().close()


class _Parser(HTTPRequestParser):
    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self.body_rcv.buf = _Body(self.adj.inbuf_overflow)


class Channel(HTTPChannel):
    parser_class = _Parser
