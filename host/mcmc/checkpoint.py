"""The checkpoint file: JSON, with a format version and a checksum."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from phylocore.errors import InputError
from phylocore.files import digest, replacing
from phylocore.host.alignment import Partition
from phylocore.host.alphabets import DNA
from phylocore.host.engine import Usage
from phylocore.host.mcmc.chains import SavedChain
from phylocore.host.mcmc.growing_file import Mark
from phylocore.host.mcmc.sampler import SavedSampler
from phylocore.host.mcmc.settings import Settings

FORMAT, VERSION = "phylocore mcmc checkpoint", 1
_NOT_IN_OLDER = "--states", "the card's queue_words", "the card's tile_cells", "the card's clock_mhz"
"""What an older checkpoint's engine lacks because it was not kept. Anything else that it lacks was None."""


@dataclass
class Checkpoint:
    settings: Settings
    alignment: str
    """Its `fingerprint`."""
    engine: dict[str, Any]
    """Whatever must stay the same for the likelihoods and cycles to."""
    sampler: SavedSampler
    marks: dict[str, Mark]
    """How far each sample file had got, by the end of its name."""
    options: dict[str, Any]
    """Those that chose the engine. An older checkpoint has none."""

    def check_engine(self, engine: dict[str, Any]) -> None:
        """Refuse one that would change the likelihoods or the cycles."""
        unknown = {name: engine.get(name) for name in _NOT_IN_OLDER}
        for name, given, kept in _differences(engine, unknown | self.engine):
            asked = f"without {name}" if given is None else f"with {name} {given}"
            begun = "without it" if kept is None else f"with {kept}"
            advice = ". Give --card as it was then" * name.startswith("the card's")
            raise InputError(f"cannot resume {asked}: the run was begun {begun}{advice}")


def _differences(given: dict[str, Any], kept: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    for name in given | kept:
        new, old = given.get(name), kept.get(name)
        if isinstance(new, dict) and isinstance(old, dict):
            yield from ((f"{name}.{key}", now, then) for key, now, then in _differences(new, old))
        elif new != old:
            yield name, new, old


def fingerprint(partitions: Sequence[Partition]) -> str:
    """DNA with no model or rate of its own is known by its letters alone."""
    words = list(partitions[0].alignment.names)
    for _, alignment, model, rate in partitions:
        words.append(sha256(alignment.states.tobytes()).hexdigest())
        if (alignment.alphabet, model, rate) != (DNA, None, 1):
            words.append(f"{alignment.alphabet.name} {model} {rate}")
    return digest(*words)


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    content = asdict(checkpoint)
    whole = {"format": FORMAT, "version": VERSION, "checksum": _checksum(content), "content": content}
    with replacing(path) as scratch, scratch.open("w") as file:
        file.write(json.dumps(whole, separators=(",", ":")) + "\n")
        file.flush()
        os.fsync(file.fileno())


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        whole = json.loads(path.read_bytes())
    except ValueError:
        whole = None
    if not isinstance(whole, dict) or whole.get("format") != FORMAT:
        raise InputError(f"{path}: not a phylocore checkpoint, or one that is cut short")
    if (version := whole.get("version")) != VERSION:
        raise InputError(f"{path}: its format is version {version}, and this phylocore reads {VERSION}")
    content = whole.get("content")
    if content is None or whole.get("checksum") != _checksum(content):
        raise InputError(f"{path}: the checkpoint is damaged")
    sampler = content["sampler"]
    sampler |= {
        "chains": [SavedChain(**chain) for chain in sampler["chains"]],
        "work": Usage(**sampler["work"]),
    }
    marks = {ending: Mark(*mark) for ending, mark in content["marks"].items()}
    settings = Settings(**content["settings"])
    engine, options = content["engine"], content.get("options", {})
    return Checkpoint(settings, content["alignment"], engine, SavedSampler(**sampler), marks, options)


def _checksum(content: object) -> str:
    return digest(json.dumps(content, sort_keys=True))
