"""What a checkpoint keeps of a back end: the options that made it, and what must stay the same."""

from pathlib import Path
from typing import Any

from phylocore.backends import SIMULATORS, Backend
from phylocore.errors import InputError
from phylocore.host.card.settings import NAMED_CARDS, Card, read_card
from phylocore.host.mcmc.checkpoint import Checkpoint, read_checkpoint
from phylocore.host.mcmc.output import CHECKPOINT, Output
from phylocore.host.ranks import Ranks

_FIELDS = {
    "--backend": "name",
    "--card": "card_file",
    "--core": "core_name",
    "--lanes": "lanes",
    "--states": "states",
    "--fraction-bits": "fraction_bits",
    "--log": "log",
}
"""Of a Backend, by their options. Its threads, waves and timeline belong to one process, and are not kept."""


def options_of(backend: Backend) -> dict[str, Any]:
    """Those that were given, spelled so that they hold in any folder."""
    options = {option: getattr(backend, field) for option, field in _FIELDS.items()}
    if file := backend.card_file:
        options["--card"] = backend.card.name if file in NAMED_CARDS.values() else str(file.absolute())
    return _without_none(options)


def identity_of(backend: Backend, states: int) -> dict[str, Any]:
    """All that the bits and cycles rest on, for data of so many states.

    The simulators and the fast model agree, so one may resume another's run. The card comes before what it
    gives defaults to, since a refusal names the first difference.
    """
    name = "model" if backend.name in SIMULATORS else backend.name
    if backend.core is None:
        return {"--backend": name}
    core, card = backend.core_for(states), backend.card
    return {
        "--backend": name,
        "--core": core.name,
        **_card_identity(card),
        "the card's clock_mhz": card.clock_mhz if card.dram else None,  # which turns its times into cycles
        "the card's queue_words": core.options.get("queue_words"),
        "--lanes": core.lanes,
        "--states": core.states,
        "the card's tile_cells": card.tile_cells if core.states > core.geometry.states else None,
        "--fraction-bits": core.fraction_bits if core.is_narrow else None,
        "--log": core.options.get("log"),
    }


def saved_backend(out: Path | str, communicator: Any = None, **given: Any) -> Backend:
    """That of the analysis with this prefix, or else the default, with any of its fields `given` anew.

    With an mpi4py `communicator`, every rank makes this call.
    """
    ranks, path, given = Ranks(communicator), Output(out)[CHECKPOINT], _without_none(given)
    saved = ranks.from_first(_options(read_checkpoint(path)) if ranks.rank == 0 and path.exists() else {})
    if not saved:
        return Backend(**given)
    kept = {
        field: saved[option] for option, field in _FIELDS.items() if option in saved and field not in given
    }
    try:
        if ":" in kept.get("name", ""):
            raise InputError("give --backend again, since no code is imported on a checkpoint's word")
        if (card := kept.get("card_file")) and card not in NAMED_CARDS and not Path(card).is_file():
            raise InputError("that file is gone, so give --card with its new place")
        return Backend(**kept, **given)
    except InputError as error:
        spelled = " ".join(f"{option} {value}" for option, value in saved.items())
        raise InputError(f"cannot resume the run of {spelled}: {error}") from error


def _options(checkpoint: Checkpoint) -> dict[str, Any]:
    """An older checkpoint has only the identity, by which a named card is known but a card file is not."""
    if checkpoint.options or checkpoint.settings.prior_only:
        return checkpoint.options
    identity = checkpoint.engine
    options = {option: identity.get(option) for option in _FIELDS}
    for name in NAMED_CARDS:
        if all(identity.get(key) == value for key, value in _card_identity(read_card(name)).items()):
            options["--card"] = name
    return _without_none(options)


def _card_identity(card: Card) -> dict[str, Any]:
    return {f"the card's {name}": value for name, value in card.settings().items() if name != "clock_mhz"}


def _without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
