import sys
from pathlib import Path
from time import perf_counter
from typing import Annotated

import typer

from phylocore.cli._gpu import Device, DeviceOption, describe
from phylocore.cli._output import JsonOption, check_output, print_json
from phylocore.errors import InputError, PhylocoreError


def command(
    a: Annotated[Path, typer.Argument(metavar="A.fa", help="The first cutting, or both pooled.")],
    b: Annotated[Path | None, typer.Argument(metavar="B.fa", help="The second cutting.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="OUT.fa", help="Instead of standard output.")] = None,
    budget: Annotated[float, typer.Option(metavar="SECONDS", help="How long to search.")] = 60,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Rebuild a sequence from two cuttings that have no inner cut in common.

    The status is unique (proved), ambiguous (two answers are written), found (valid, perhaps not the only
    one), inconsistent or gave_up. The last two write no sequence, and the exit status is 1.

    Example: phylocore reconstruct lambda.a.fa lambda.b.fa --out rebuilt.fa
    """
    from phylocore.gpu.reconstruction import Answer, reconstruct
    from phylocore.gpu.sequences import Record, fasta_lines, read_fasta, write_fasta
    from phylocore.progress import console, progress_bars

    if out:
        check_output(out, a, b)
    files = [a] if b is None else [a, b]
    pools = [read_fasta(file) for file in files]
    for file, pool in zip(files, pools, strict=True):
        for record in pool:
            if not record.sequence:
                raise InputError(f"{file}: the fragment {record.header!r} is empty")

    start = perf_counter()
    with progress_bars() as bars:
        task = bars.add_task("Budget spent", total=budget)
        result = reconstruct(
            *([record.sequence for record in pool] for pool in pools),
            device=device,
            budget=budget,
            on_progress=lambda spent: bars.update(task, completed=spent),
        )
    seconds = perf_counter() - start

    def names_in_order(answer: Answer) -> dict[str, list[str]]:
        return {
            "a": [pools[0][number].name for number in answer.order_a],
            "b": [pools[-1][number].name for number in answer.order_b],
        }

    def as_record(number: int, answer: Answer) -> Record:
        order = (f"{side}={','.join(names)}" for side, names in names_in_order(answer).items())
        return Record(f"answer{number} status={result.status} {' '.join(order)}", answer.sequence)

    def as_object(answer: Answer) -> dict[str, object]:
        indices = {"a": answer.order_a, "b": answer.order_b}
        return {"sequence": answer.sequence, "order": names_in_order(answer), "order_indices": indices}

    records = [as_record(number, answer) for number, answer in enumerate(result.answers, 1)]
    if out and records:
        write_fasta(out, records)
    if as_json:
        answers = [as_object(answer) for answer in result.answers]
        print_json(
            {
                "status": result.status,
                "reason": result.reason,
                **(answers[0] if answers else dict.fromkeys(("sequence", "order", "order_indices"))),
                "alternative": answers[1] if len(answers) == 2 else None,
                "pooled": b is None,
                "out": str(out) if out and records else None,
                "budget": budget,
                "device": result.device,
                "seconds": seconds,
            }
        )
    elif not out:
        sys.stdout.writelines(fasta_lines(records))
    verdict = f"{result.status}: {result.reason}; {seconds:.2f} s on {describe(result.device)}"
    if not records:
        raise PhylocoreError(verdict)
    console.print(verdict)
