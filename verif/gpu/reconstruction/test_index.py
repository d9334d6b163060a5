import hashlib
import json
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydivsufsort import divsufsort

from phylocore.errors import InputError
from phylocore.gpu.reconstruction import SuffixIndex, shotgun, suffix_array
from phylocore.gpu.reconstruction.cuda_index import CudaIndex
from phylocore.gpu.reconstruction.text import as_bytes
from phylocore.gpu.sequences import read_fasta

DNA = st.text("ACGTacgtN", max_size=80)
PERIODIC = st.builds(
    lambda head, unit, repeats, tail: head + unit * repeats + tail,
    st.text("AC", max_size=3),
    st.text("ACGT", min_size=1, max_size=5),
    st.integers(0, 400),
    st.text("AC", max_size=3),
)


def naive(sequences):
    suffixes = [text.upper()[offset:] for text in sequences for offset in range(len(text))]
    return sorted(range(len(suffixes)), key=suffixes.__getitem__)


def random_text(length, alphabet=b"ACGT", seed=0):
    return np.random.default_rng(seed).choice(np.frombuffer(alphabet, np.uint8), length).tobytes()


def fibonacci_word(length):
    shorter, word = b"A", b"AC"
    while len(word) < length:
        shorter, word = word, word + shorter
    return word


def cut_twice(length):
    """Repeats of every length up to thousands, the last of which runs into the end."""
    text = random_text(length // 2).decode()
    a, b = shotgun(text, 500, seed=1)
    return "".join([*a, *b, text[:700]]).encode()


HARD_TEXTS = {
    "random": lambda n: random_text(n),
    "one letter": lambda n: b"A" * n,
    "period 7": lambda n: b"GATTACA" * (n // 7),
    "fibonacci": fibonacci_word,
    "two copies": lambda n: random_text(n // 2) * 2,
    "cut twice": cut_twice,
    "100 copies": lambda n: random_text(n // 100) * 100,
    "a run of N": lambda n: random_text(n // 2) + b"N" * (n // 10) + random_text(n // 2, seed=1),
    "ends in its lowest letter": lambda n: b"A" * 300 + random_text(n) + b"A" * 20,
    "protein": lambda n: random_text(n, b"ACDEFGHIKLMNPQRSTVWY"),
    "every byte": lambda n: random_text(n, bytes(range(256))),
}


@pytest.mark.parametrize("name", ["lambda.fa", "MT-human.fa", "hpylori_G27.fa"])
def test_reference_hashes(data, device, name):
    reference = json.loads((data / "sequences" / "references.json").read_text())["suffix_arrays"][name]
    (record,) = read_fasta(data / "sequences" / name)
    array = suffix_array(record.sequence, device)
    assert array.dtype == np.int32
    assert hashlib.sha256(array.astype("<i4").tobytes()).hexdigest() == reference["sha256"]


@given(DNA | PERIODIC)
@example("")
@example("a")
@example("A" * 1000)
def test_one_sequence(device, text):
    assert suffix_array(text, device).tolist() == naive([text])


@settings(max_examples=60)
@given(st.lists(DNA | PERIODIC, max_size=6))
@example(["", ""])
@example(["CA", "A", "", "CA", "A"])
def test_a_set(device, sequences):
    assert suffix_array(sequences, device).tolist() == naive(sequences)


@given(st.lists(st.text("ACg", max_size=30), max_size=4), st.lists(st.text("AcGT", max_size=4), max_size=6))
def test_search(device, sequences, patterns):
    expected = [
        [
            [number, match.start()]
            for number, text in enumerate(sequences)
            for match in re.finditer(f"(?={pattern}).", text, re.IGNORECASE)
        ]
        for pattern in patterns
    ]
    index = SuffixIndex(sequences, device)
    assert [rows.tolist() for rows in index.locate(patterns)] == expected
    assert index.count(patterns).tolist() == [len(rows) for rows in expected]


def test_a_large_batch_of_patterns(device):
    text = random_text(10_000)
    words = [text[start : start + 6] for start in range(len(text) - 5)]
    counts = Counter(words)
    assert SuffixIndex(text, device).count(words).tolist() == [counts[word] for word in words]


@pytest.mark.gpu
@pytest.mark.parametrize("length", [pytest.param(3000, marks=pytest.mark.sanitize), 1 << 18, 10_000_000])
@pytest.mark.parametrize("kind", HARD_TEXTS)
def test_the_gpu_agrees_with_divsufsort(kind, length):
    text = HARD_TEXTS[kind](length)
    assert np.array_equal(suffix_array(text, "cuda"), divsufsort(text.upper()))


@pytest.mark.gpu
@pytest.mark.sanitize
def test_the_gpu_searches_as_the_cpu_does():
    sequences = [random_text(length, seed=length) for length in range(0, 200, 7)]
    patterns = [*sequences, *(text + b"A" for text in sequences)]
    patterns += [random_text(length % 9, b"ACGTZ", length) for length in range(300)]
    on_gpu, on_cpu = SuffixIndex(sequences, "cuda"), SuffixIndex(sequences, "cpu")
    assert np.array_equal(on_gpu.ranges(patterns), on_cpu.ranges(patterns))


@pytest.mark.gpu
@pytest.mark.parametrize("block_size", [1, 33, 66, 1000])
@pytest.mark.parametrize("kind", ["a run of N", "cut twice"])
def test_any_block_size(kind, block_size):
    text = HARD_TEXTS[kind](20_000)
    assert np.array_equal(CudaIndex(as_bytes(text), block_size).suffixes.get(), divsufsort(text))


def test_an_array_is_upper_cased_but_not_changed(device):
    text = np.frombuffer(b"gattACA", np.uint8).copy()
    assert suffix_array(text, device).tolist() == naive(["GATTACA"])
    assert text.tobytes() == b"gattACA"


@pytest.mark.parametrize(
    ("sequences", "cause"),
    [
        ("ACGÜ", "ASCII"),
        (np.arange(4), "uint8"),
        ([b"A\0", b"C"], "bytes 0 and 1"),
        (np.broadcast_to(np.uint8(65), 2**31), "the limit is 2,147,483,647"),
    ],
)
def test_refusals(sequences, cause):
    with pytest.raises(InputError, match=cause):
        suffix_array(sequences, "cpu")
