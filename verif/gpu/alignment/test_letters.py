"""The host's pass over the letters."""

import pickle
import sys
from random import Random
from unittest.mock import Mock

import numpy as np
import pytest
from Bio.Seq import Seq

from phylocore.errors import InputError
from phylocore.gpu.alignment import Aligner, Scoring, Sequences, batch, cpu, cuda, reads, staging
from phylocore.gpu.alignment.chunks import Limits, divide
from phylocore.gpu.alignment.gains import Scheme
from phylocore.gpu.alignment.letters import LETTERS, PIECE, alphabet_of, gather
from phylocore.gpu.alignment.results import Results
from phylocore.gpu.alignment.transfers import Transfer
from phylocore.gpu.machine import CACHE_LINE
from phylocore.gpu.strings import locate
from verif.gpu.alignment.oracle import AFFINE, best_scores, check_batch, random_sequence


def gathered(sequences, end, halvings=0, first=0):
    """The codes of a stretch of letters, and their alphabet."""
    room = np.full(end + 3 * CACHE_LINE, 255, np.uint8)
    out = room[-room.ctypes.data % CACHE_LINE :]
    present = gather(sequences.side, first, end, out.ctypes.data, halvings)
    size, bits = -(first - end >> halvings), 8 >> halvings
    assert (out[size + (-size % CACHE_LINE if halvings else 0) :] == 255).all()
    codes = out[:size, None] >> np.arange(0, 8, bits) & 2**bits - 1
    return bytes(codes.ravel()[: end - first].tolist()), alphabet_of(present)


def random_rows(count, length, letters=b"ACGT"):
    return np.random.default_rng(count).choice(np.frombuffer(letters, np.uint8), (count, length))


@pytest.mark.parametrize(
    "shape", [(0, 5), (5, 0), (1, 1), (3, 7), (2, PIECE), (301, 151), (2, 2 * PIECE + 1)]
)
@pytest.mark.parametrize(
    ("halvings", "letters", "code_of"),
    [(0, b"MEWacgt*", int), (1, b"ACGTUNacgtun", lambda x: x % 16), (2, b"ACGTacgt", lambda x: x // 2 % 4)],
)
def test_rows_and_strings_are_gathered_end_to_end(shape, halvings, letters, code_of):
    rows = random_rows(*shape, letters)
    for source in (rows, np.asfortranarray(rows), [row.tobytes().decode() for row in rows]):
        for first, end in ((0, rows.size), (rows.size // 3, rows.size - rows.size // 4)):
            text = rows.tobytes()[first:end]
            expected = bytes(map(code_of, text)), "".join(filter(text.decode().upper().count, LETTERS))
            assert gathered(Sequences(source), end, halvings, first) == expected


def test_a_sequence_that_comes_again_at_once_is_gathered_once():
    assert gathered(Sequences(["ACGT"] * 3 + ["", "GG", "ACGT"]), 10) == (b"ACGTGGACGT", "ACGT")


def test_other_kinds_of_sequence_are_read_as_their_text():
    assert gathered(Sequences(iter(["AC", np.str_("G"), Seq("TTA")])), 6)[0] == b"ACGTTA"


def test_a_pickled_copy_has_letters_of_its_own():
    original = Sequences(["ACGT" * size for size in (2, 3)])
    copy = pickle.loads(pickle.dumps(original))
    assert not set(copy.side.addresses) & set(original.side.addresses)
    assert gathered(copy, 20)[0] == b"ACGT" * 5


def test_locating_neither_keeps_nor_drops_a_reference():
    texts = tuple("ACGT" * size for size in range(2, 5))
    locate(texts)
    before = sys.getrefcount(texts), sys.getrefcount(texts[0])
    locate(texts)
    after = sys.getrefcount(texts), sys.getrefcount(texts[0])
    assert after == before


@pytest.fixture
def few_reads_are_many(monkeypatch):
    monkeypatch.setattr(reads, "FEWEST_READS", 1)
    monkeypatch.setattr(reads, "SAMPLE", 1)  # the first alone


@pytest.mark.parametrize("odd", ["TTTTTT", "", "TT", "T" * 400, np.str_("TT"), Seq("TT")])
def test_threads_copy_short_reads_and_leave_odd_ones_in_place(few_reads_are_many, odd):
    texts = [row.tobytes().decode() for row in random_rows(2 * reads.PIECE + 3, 6, b"ACGT")]
    texts[-2] = texts[reads.PIECE] = odd
    expected, lengths = "".join(map(str, texts)).encode(), list(map(len, texts))
    assert reads.width_for(texts, 4) == 6
    copy = batch.Batch(texts, threads=4)
    texts.clear()
    assert copy.lengths.tolist() == lengths
    assert gathered(copy, len(expected))[0] == expected
    assert set(copy.sample(1000)) == set(b"ACGT")


@pytest.mark.parametrize("stray", "1é€")
def test_a_stray_among_copied_reads_is_named(few_reads_are_many, stray):
    with pytest.raises(InputError, match=r"sequence 2 .* at 1"):
        batch.Batch(["ACG", "ACG", f"A{stray}G"], threads=4).check()


def test_a_string_with_no_utf_8_form_is_refused():
    with pytest.raises(InputError, match="not a letter"):
        Sequences(["AC", "\ud800"])


@pytest.mark.parametrize("known", [b"ACGT", b"ACGTN"])
def test_every_character_is_checked_however_far_in(known, monkeypatch):
    monkeypatch.setattr(batch, "BYTES_WORTH_A_THREAD", 1)
    rows = random_rows(3, 20_000, known)
    for code in range(256):
        rows[2, -9] = code
        if bytes([code]).isalpha() or chr(code) in "*?!":
            assert Sequences(rows).alphabet == {*known.decode(), "X" if code in b"?!" else chr(code).upper()}
        else:
            with pytest.raises(InputError, match=r"sequence 2 .* at 19991"):
                Sequences(rows)


@pytest.mark.sanitize
@pytest.mark.slow
@pytest.mark.parametrize("threads", [0, 3])
def test_a_crew_stages_a_chunk_again_when_its_letters_do_not_pack(threads, monkeypatch):
    monkeypatch.setattr(staging, "BYTES_WORTH_A_PART", PIECE)
    a, b = random_rows(256, 100), random_rows(256, 40)
    b[-1, -1] = ord("N")
    owners = Sequences(a), Sequences(b)
    (chunk,) = divide(batch.Pairs(owners[0].side, owners[1].side, owners), Limits(1e9, 1e9, 1e9))
    scheme, cupy = Scheme(AFFINE.resolved(*owners), 0), Mock(**{"cuda.alloc_pinned_memory": bytearray})
    transfer = Transfer(cupy, staging.crew_of(threads), chunk, scheme, Results(256, scheme.widest, False), 0)
    assert alphabet_of(transfer.letters()) == "ACGNT"
    low = np.concatenate([a.ravel(), b.ravel()]) % 16
    assert np.array_equal(transfer.block[transfer.letters_at :][: low.size // 2], low[::2] + 16 * low[1::2])
    described = transfer.block[transfer.pairs_at : transfer.letters_at].view(np.int32).reshape(256, 5)
    assert described.tolist() == [[k, 100 * k, 100, a.size + 40 * k, 40] for k in range(256)]


@pytest.mark.gpu
def test_threads_share_the_letters_and_the_text_of_a_chunk(monkeypatch):
    monkeypatch.setattr(cuda, "CHUNK_BYTES", 16 * PIECE)
    monkeypatch.setattr(cuda, "FEWEST_PAIRS", 1)
    monkeypatch.setattr(staging, "BYTES_WORTH_A_PART", PIECE)
    random = Random(1)
    firsts, seconds = ([random_sequence(random, random.randrange(99)) for _ in range(1200)] for _ in "ab")
    firsts[500:600] = [firsts[500]] * 100
    check_batch(Aligner(Scoring(1, -1, 0, 0), "cuda"), firsts, seconds)  # whose CIGARs are very long


@pytest.mark.sanitize
def test_each_chunk_may_bring_new_letters(device, monkeypatch):
    for backend in (cpu, cuda):
        monkeypatch.setattr(backend, "CHUNK_BYTES", 1000)
    a, b = random_rows(300, 21), random_rows(301, 16)[1:]
    for row, letter in {50: "N", 120: "r", 190: "Q", 260: "*"}.items():
        a[row, 3:9] = b[row, 5:11] = ord(letter)
    texts = ([row.tobytes().decode() for row in side] for side in (a, b))
    aligner = Aligner(AFFINE, device)
    assert aligner.scores(a, b).tolist() == aligner.align(a, b).scores.tolist() == best_scores(*texts, AFFINE)
    b[299, 15] = ord("1")  # which has the low bits of A
    with pytest.raises(InputError, match=r"sequence 299 .* at 15"):
        aligner.scores(a, b)
