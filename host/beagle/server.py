"""Answers the requests of library.c."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from phylocore.errors import InputError
from phylocore.host.beagle.channel import DATA_AT, Channel, Request
from phylocore.host.beagle.flags import check_required
from phylocore.host.beagle.instance import Instance
from phylocore.host.engine import Engine, Usage

_EVALUATE = int(Request.EVALUATE)


@dataclass
class Service:
    """What a client was given. Each partition has an engine, and their usage is summed."""

    usage: Usage = field(default_factory=Usage)
    """Its likelihoods are those that the client asked for."""
    instances: int = 0
    engines: int = 0
    errors: list[float] = field(default_factory=list)

    @property
    def largest_error(self) -> float | None:
        """Against float64, of the engines that are spot-checked."""
        return max(self.errors, key=abs, default=None)


class Server:
    def __init__(self, open_engine: Callable[[], Engine], is_double: bool = False) -> None:
        self._open_engine, self._is_double = open_engine, is_double
        self._instances: dict[int, Instance] = {}
        self._service = Service()

    def serve(self, channel: Channel, is_running: Callable[[], bool]) -> Service:
        """Answer until the client ends. A refused call raises, and leaves the client waiting."""
        likelihoods = 0
        try:
            for request in channel.requests(is_running):
                if request[0] == _EVALUATE:
                    self._instances[request[1]].evaluate(request[2], request[3] != 0, request[4])
                    likelihoods += 1
                else:
                    self._answer(channel, *request)
            for number in list(self._instances):
                self._finalize(number)
        finally:
            for instance in self._instances.values():
                instance.close()
        return replace(self._service, usage=replace(self._service.usage, likelihoods=likelihoods))

    def _answer(self, channel: Channel, kind: int, number: int, *numbers: int) -> None:
        match kind:
            case Request.CREATE:
                *sizes, required = numbers
                check_required(required, self._is_double)
                self._instances[number] = Instance(channel, self._open_engine, *sizes)
                self._service.instances += 1
            case Request.FINALIZE:
                self._finalize(number)
            case Request.SET_TIP:
                self._instances[number].set_tip(numbers[0])
            case Request.SET_WEIGHTS:
                self._instances[number].set_weights()
            case Request.REFUSE:
                raise InputError(channel.array(DATA_AT, np.uint8, numbers[0]).tobytes().decode())

    def _finalize(self, number: int) -> None:
        if engine := self._instances[number].engine:
            self._service.usage += engine.usage()
            self._service.engines += 1
            self._service.errors += engine.errors
        self._instances.pop(number).close()
