import gzip
from random import Random

import pytest
from Bio import SeqIO

from phylocore.errors import InputError
from phylocore.gpu import sequences
from phylocore.gpu.sequences import Record, read_fasta, read_records, stream_records, write_fasta

CLEAN = b">one first\nACGTAC\n>two\nMKV*\n"
RECORDS = [Record("one first", "ACGTAC"), Record("two", "MKV*")]

SAVED_AS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace(b"\n", b"\r\n"),
    "cr": CLEAN.replace(b"\n", b"\r"),
    "bom": b"\xef\xbb\xbf" + CLEAN,
    "two files with marks, joined": b"\xef\xbb\xbf" + CLEAN.replace(b">two", b"\xef\xbb\xbf>two"),
    "utf-16": CLEAN.decode().encode("utf-16"),
    "end-of-file mark": CLEAN + b"\x1a",
    "gzip": gzip.compress(CLEAN),
    "untidy": b"# title\n\n > one first \nac g\tt\n;note\n\nAC \n>two\nmkv*",
}

REFUSED = {
    "empty": b"\n",
    "no sequences": b"; only a note\n",
    "not FASTA": b"ACGT\n" + CLEAN,
    "'1' at position 3 of 'one'": b">one\nAC1T\n",
    "is a gap": b">one\nAC-T\n",
    "in quotes": b'>one\nAC\n">two, partial"\nAC\n',
    "cut short": gzip.compress(CLEAN)[:-9],
}


FASTQ = b"@one first\nACGTAC\n+\n@+>;#I\n@two\nMKV*\n+two\n+@II\n"

FASTQ_SAVED_AS = {
    "clean": FASTQ,
    "crlf": FASTQ.replace(b"\n", b"\r\n") + b"\x1a",
    "two files with marks, joined": b"\xef\xbb\xbf" + FASTQ.replace(b"@two", b"\xef\xbb\xbf@two"),
    "utf-16": FASTQ.decode().encode("utf-16"),
    "gzip in members, as from bgzip": b"".join(map(gzip.compress, (FASTQ[:13], FASTQ[13:], b""))),
    "wrapped and untidy": b"\n@one first \nacg\nTAC\n+\n@+>\n@#I\n\n@two\nMKV*\n+\n@\n+II",
}

FASTQ_REFUSED = {
    "'two' is cut short": FASTQ[:-11],
    "'one first' is cut short": FASTQ.replace(b"+\n@+", b"@+"),
    "'two' does not have one quality": FASTQ[:-2],
    "'one first' does not have one quality": FASTQ.replace(b"#I", b"#II"),
    "'two' stands where a FASTQ header": FASTQ.replace(b"@two", b"two"),
    "'1' at position 3 of 'one first'": FASTQ.replace(b"ACG", b"AC1"),
    "gzip data is damaged": gzip.compress(FASTQ)[:-9],
    "no byte-order mark": FASTQ.decode().encode("utf-16-le"),
}


def streamed(file):
    return [record for block in stream_records(file) for record in map(Record, *block)]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "in.fa"


@pytest.mark.parametrize("form", SAVED_AS)
def test_reads_as_people_save(file, form):
    file.write_bytes(SAVED_AS[form])
    assert read_fasta(file) == streamed(file) == RECORDS


@pytest.mark.parametrize("cause", REFUSED)
def test_refusal_names_the_file_and_the_cause(file, cause):
    file.write_bytes(REFUSED[cause])
    with pytest.raises(InputError, match=f"in.fa: .*{cause}"):
        read_fasta(file)


@pytest.mark.parametrize("form", FASTQ_SAVED_AS)
def test_streams_fastq_as_people_save(file, form):
    file.write_bytes(FASTQ_SAVED_AS[form])
    assert streamed(file) == read_records(file) == RECORDS


@pytest.mark.parametrize("cause", [*FASTQ_REFUSED, *(cause for cause in REFUSED if "gap" not in cause)])
def test_a_stream_s_refusal_names_the_file_and_the_cause(file, cause):
    file.write_bytes((REFUSED | FASTQ_REFUSED)[cause])
    with pytest.raises(InputError, match=f"in.fa: .*{cause}"):
        streamed(file)


def test_reads_that_were_trimmed_to_nothing_or_not_called(file):
    file.write_text("@a\n\n+\n\n@b\nA.C\n+\nI!I\n@c\n\n+\n")
    assert streamed(file) == [Record("a", ""), Record("b", "ANC"), Record("c", "")]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-32"])
def test_a_name_far_into_a_stream_keeps_its_accents(file, encoding):
    file.write_text(">a\nAC\n" * 3000 + ">Müller € é\nAC\n", encoding)
    assert streamed(file)[-1].header == "Müller € é"


@pytest.mark.parametrize("block", [1, 7, 61, 500])
def test_blocks_may_end_anywhere(file, block, monkeypatch):
    monkeypatch.setattr(sequences, "BLOCK", block)
    random = Random(1)
    write_fasta(file, [Record(f"r{k} a>b", "ACGT" * random.choice([0, 1, 15, 70])) for k in range(40)])
    with file.open() as text:
        assert streamed(file) == [(each.description, each.seq) for each in SeqIO.parse(text, "fasta")]


@pytest.mark.parametrize("block", [1, 7, 61, 500])
@pytest.mark.parametrize("untidy", ["", "@w\nAC\nGT\n+\n@I\n+I\n", "@low\nac\n+\nII\n\n"])
def test_fastq_blocks_may_end_anywhere_and_turn_untidy(file, block, untidy, monkeypatch):
    monkeypatch.setattr(sequences, "BLOCK", block)
    lengths = Random(1).choices([1, 2, 15, 70], k=20)
    tidy = "".join(f"@r{k} a@b\n{'ACGT' * n}\n+\n{'@+'[k % 2] * 4 * n}\n" for k, n in enumerate(lengths))
    file.write_text(tidy + untidy + tidy)
    with file.open() as text:
        assert streamed(file) == [(each.description, each.seq.upper()) for each in SeqIO.parse(text, "fastq")]


@pytest.mark.parametrize("mark", ">@")
def test_an_endless_record_is_refused(file, mark, monkeypatch):
    monkeypatch.setattr(sequences, "LONGEST_RECORD", 100)
    file.write_text(f"{mark}a\n" + "ACGT\n" * 30)
    with pytest.raises(InputError, match="limit of 100"):
        streamed(file)


def test_gaps_are_dropped_for_aligning(file):
    file.write_text(">one\nA-C.G~?!*\n")
    assert read_records(file) == streamed(file) == [Record("one", "ACG?!*")]


@pytest.mark.parametrize("name", ["out.fa", "out.fa.gz"])
def test_what_is_written_reads_back(tmp_path, name):
    records = [*RECORDS, Record("empty", ""), Record("long", "ACGT" * 45)]
    write_fasta(tmp_path / name, records)
    assert read_fasta(tmp_path / name) == records
