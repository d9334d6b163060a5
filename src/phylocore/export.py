"""What `phylocore verilog` writes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from phylocore.backends import choose_module
from phylocore.errors import InputError
from phylocore.folders import fill_folder
from phylocore.host.card.settings import Card
from phylocore.reports.families import FAMILIES
from phylocore.rtl.cores import Core, PaperCore
from phylocore.rtl.kit.verilog import to_verilog


def export(
    folder: Path, core: Core, card: Card, family_name: str = "xc7", unit: str | None = None
) -> dict[str, Any]:
    if family_name not in FAMILIES:
        raise InputError(f"--family must be {', '.join(FAMILIES)}, not {family_name!r}")
    core = replace(core, dsp=FAMILIES[family_name].dsp)
    design = choose_module(core, unit)
    texts = {f"rtl/{name}": text for name, text in to_verilog(design).items()}
    texts["files.f"] = "".join(f"{name}\n" for name in texts)
    fill_folder(folder, texts)
    return {
        "top": design.name,
        "files": list(texts),
        "out": str(folder),
        "core": core.name,
        "lanes": core.lanes,
        "log": core.log if isinstance(core, PaperCore) else None,
        "unit": unit,
        "family": family_name,
        "card": vars(card),
    }
