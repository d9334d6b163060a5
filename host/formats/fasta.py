"""FASTA alignments. A taxon's name is its whole header."""

import io
import re
from itertools import islice

from phylocore.host.alignment import Alignment
from phylocore.host.formats.names import MOST_TAXA, check_taxa
from phylocore.host.formats.rows import to_alignment, without_spaces

START = re.compile(r"(?:[;#].*\n\s*)*+>")


def parse_alignment(text: str) -> Alignment:
    from Bio.SeqIO.FastaIO import SimpleFastaParser  # slow to import, and only this format needs it

    # Joining files leaves their byte-order marks at the starts of lines.
    lines = (line.lstrip("\ufeff \t") for line in io.StringIO(text))
    records = SimpleFastaParser(line for line in lines if line and line[0] not in ";#")
    rows = [(header.strip(), without_spaces(letters)) for header, letters in islice(records, MOST_TAXA + 1)]
    check_taxa(len(rows))
    return to_alignment(rows)
