"""A small AXI core on the compiled card, which is quick enough to upset it at every moment."""

from contextlib import closing
from functools import partial

import numpy as np
import pytest

from phylocore.errors import HardwareFaultError
from phylocore.rtl.registers import (
    DMA_ADDRESS,
    DMA_PATIENCE,
    DMA_WORDS,
    MEMORY_PATIENCE,
    STATUS,
    STATUS_FIELDS,
)
from phylocore.rtl.spec.instructions import ANSWER_FIELDS, ANSWER_WORDS, ANSWERS, PROGRAM_HEADER_FIELDS
from phylocore.rtl.spec.memory import DMA_BITS
from phylocore.sim.verilated import VerilatedCard
from verif.rtl.committed import Committed
from verif.rtl.small_cores import TWO_PORTS, card_for

PATIENCE = 400
WORK = {
    "every node": lambda chain, rng: chain.check(chain.changed()),
    "one path": lambda chain, rng: chain.check(chain.cherry(0)),
    "transfers": Committed.check_transfers,
}


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def chain(rng):
    """Its patterns take two tiles. The card fails a test in which a rule of the memory bus is broken."""
    with closing(VerilatedCard(TWO_PORTS, card_for(TWO_PORTS))) as card:
        card.patience = 20_000
        chain = Committed(TWO_PORTS, card, rng, sites=90)
        yield chain
        chain.check_whole()
        chain.check_transfers(rng)


def bursts_of(work, card):
    before = card.faults.bursts
    work()
    assert card.faults.bursts > before
    return range(card.faults.bursts - before)


@pytest.mark.parametrize("name", WORK)
def test_an_error_response_to_any_burst_is_flagged(chain, rng, name):
    work = partial(WORK[name], chain, rng)
    for burst in bursts_of(work, chain.device):
        chain.device.faults.fail(after=burst)
        with pytest.raises(HardwareFaultError, match="memory_error"):
            work()
        chain.check(chain.cherry(burst))


@pytest.mark.parametrize("name", WORK)
def test_a_memory_that_falls_silent_at_any_burst_is_flagged(chain, rng, name):
    """Its answers come at last in the middle of the next proposal, which must take none of them."""
    work, card, shell = partial(WORK[name], chain, rng), chain.device, chain.shell
    exchanges = [chain.exchange(chain.cherry(number)) for number in range(4)]
    for burst in bursts_of(work, card):
        shell.write(MEMORY_PATIENCE, PATIENCE)
        card.faults.fall_silent(after=burst)
        with pytest.raises(HardwareFaultError, match="memory_timeout"):
            work()
        if burst % 8 == 0:
            with pytest.raises(HardwareFaultError, match="memory_timeout"):
                work()
        shell.write(MEMORY_PATIENCE, MEMORY_PATIENCE.reset)
        shell.recover()
        words, answer = exchanges[burst % 4]
        shell.enqueue(words)
        card.faults.mend()
        assert shell.dequeue(ANSWER_WORDS, 5000).tolist() == answer


def test_one_abort_in_any_cycle_of_a_run_leaves_nothing_behind(chain):
    """The next program follows at once, with none of the driver's recovery in between."""
    card, shell, (words, _) = chain.device, chain.shell, chain.exchange(chain.changed())
    exchanges = [chain.exchange(chain.cherry(number)) for number in range(4)]
    shell.enqueue(words)
    start = card.cycle
    shell.dequeue(ANSWER_WORDS, 5000)
    for delay in range(card.cycle - start):
        shell.enqueue(words)
        card.idle(delay)
        chain.command(abort=1)
        path, answer = exchanges[delay % 4]
        shell.enqueue(path)
        assert shell.dequeue(ANSWER_WORDS, 5000).tolist() == answer, f"after {delay} cycles"
    assert not chain.flags()


@pytest.mark.parametrize("way", ["dma_in", pytest.param("dma_out", marks=pytest.mark.slow)])
def test_an_abort_in_any_cycle_of_a_transfer_spoils_no_other(chain, rng, way):
    card, shell, words = chain.device, chain.shell, np.zeros(3 * chain.round_words, np.uint64)
    for delay in range(250):
        shell.write(DMA_ADDRESS, chain.free)
        shell.write(DMA_WORDS, len(words))
        chain.command(**{way: 1})
        start = card.cycle
        (card._send if way == "dma_in" else card._receive)(words, 0, delay)
        card.idle(start + delay - card.cycle)
        shell.recover()
        chain.check_transfers(rng)


def tagged(words, tags):
    """The same program once for each tag."""
    word, shift = divmod(PROGRAM_HEADER_FIELDS.low("tag"), DMA_BITS)
    programs = np.tile(words, (len(tags), 1))
    programs[:, word] = programs[:, word] & ~np.uint64(0xFFFF << shift) | np.array(tags, np.uint64) << shift
    return programs.reshape(-1)


def test_a_full_queue_of_answers_holds_the_engine_back_and_loses_none(chain):
    shell, (words, (low, high)) = chain.shell, chain.exchange(chain.tree.lengths)
    tags = [tag * 251 for tag in range(ANSWERS + 4)]
    shell.enqueue(tagged(words, tags))
    chain.device.idle(5000)
    assert shell.read(STATUS) == STATUS_FIELDS.pack(busy=1, done=1)
    counts = 1, 4, ANSWER_WORDS * len(tags) - 5 - 400, 400
    found = (
        np.concatenate([shell.dequeue(count, 5000) for count in counts]).reshape(-1, ANSWER_WORDS).tolist()
    )
    expected = ANSWER_FIELDS.unpack(high << DMA_BITS | low)
    assert [ANSWER_FIELDS.unpack(b << DMA_BITS | a) for a, b in found] == [
        expected | {"tag": t} for t in tags
    ]


def test_programs_behind_answers_that_nobody_takes_end_in_a_timeout(chain):
    words, _ = chain.exchange(chain.tree.lengths)
    chain.shell.write(DMA_PATIENCE, PATIENCE)
    with pytest.raises(HardwareFaultError, match="DMA into it"):
        chain.shell.enqueue(tagged(words, range(2 * ANSWERS)))
    assert chain.flags() == {"dma_timeout"}
    chain.shell.recover()
