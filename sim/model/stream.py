"""The stream core with no simulator."""

import numpy as np

from phylocore.host.card.device import Words
from phylocore.host.card.program import Code
from phylocore.host.card.settings import Card
from phylocore.rtl import registers
from phylocore.rtl.cores import StreamCore
from phylocore.rtl.spec.instructions import ANSWER_WORDS, ANSWERS
from phylocore.sim.model.card import CardModel, Span
from phylocore.sim.model.port_cycles import download, upload
from phylocore.sim.model.stream_answers import whole_programs, write_answers
from phylocore.sim.model.stream_cycles import dequeue, engine_cycles, enqueue, new_state
from phylocore.sim.model.stream_resident import ResidentJob, resident_job
from phylocore.sim.model.stream_shares import most_shares, run_in_shares
from phylocore.sim.model.stream_values import with_rounded_entries

_QUEUE, _DMA_OUT = map(registers.CONTROL_FIELDS.mask, ("queue", "dma_out"))
_DMA_WORDS = registers.DMA_WORDS.address


class StreamModel(CardModel):
    def __init__(self, core: StreamCore, card: Card) -> None:
        super().__init__(core, card)
        self._core, self._state, self._entry_words = core, new_state(core, card), core.geometry.entry_words
        self._uploads: dict[int, Words] = {}
        """Each job's alignment by its first line, until a program needs it."""
        self._residents: dict[int, ResidentJob] = {}
        self._loose_words: Words = np.zeros(0, np.uint64)
        self._unrun: Code = np.zeros((0, 2 * self._entry_words), np.uint32)
        self._answers = np.zeros((ANSWERS, ANSWER_WORDS), np.uint64)
        self._answered = self._copies_due = self._dequeued = self._sent = self._upload_end = 0
        self._answered_at_transfer = 0

    def dma_in(self, words: Words) -> None:
        if self._control & _QUEUE:
            self._enqueue(words)
        elif self._core.memory.can_stall:
            self._take(words)
            opened = self.cycle
            self.cycle, settled = upload(*self._memory(), self._transfer(opened + self._latency, len(words)))
            self._dma_cycles += settled - opened
            self._done = settled + 1
        else:
            super().dma_in(words)

    def dma_out(self, count: int) -> Words:
        if self._control & _QUEUE:
            self.cycle = self._sent + self._latency
            rows = np.arange(self._dequeued - count // ANSWER_WORDS, self._dequeued)
            return self._answers.take(rows, axis=0, mode="wrap").reshape(count)
        if not self._core.memory.can_stall:
            return super().dma_out(count)
        self._spend_on_dma(download(*self._memory(), self._transfer(self.cycle, count)) - self.cycle)
        self.cycle += self._latency
        return self._give(count)

    def trace(self, most: int) -> list[Span]:
        engine, spans = self._state[0], self._state[-1]
        noted = spans[: engine["spans"][0]].tolist()
        engine["spans"], self._state = 0, (*self._state[:-1], np.zeros((most, 3), np.int64))
        return [(self._core.phases[phase], start, end) for phase, start, end in noted]

    def _memory(self) -> tuple[np.ndarray, ...]:
        """For a transfer. Where programs ran on the first slice only, the other controllers catch up."""
        engine, slices, ports, _, timing, controllers, _ = self._state
        if len(slices) == 1 and self._answered_at_transfer != self._answered:
            controllers[1:], self._answered_at_transfer = controllers[0], self._answered
        return engine["bus"].copy(), ports, timing, controllers

    def _transfer(self, start: int, words: int) -> tuple[int, ...]:
        first, last = registers.DMA_PORT_FIELDS.unpack(self._get(registers.DMA_PORTS)).values()
        return start, self._get(registers.DMA_ADDRESS), words, first, last - first + 1

    def _engine_cycles(self) -> dict[str, int]:
        cycles = engine_cycles(self._state)
        return cycles | {"dma": cycles["dma"] + self._dma_cycles}

    def _command(self) -> None:
        if self._control == _QUEUE | _DMA_OUT:
            words = self._words[_DMA_WORDS]
            self._dequeued += words // ANSWER_WORDS
            self._done, self._sent = dequeue(
                self._state, self._dequeued, self.cycle, self._latency, self._card.link_cycles(words)
            )

    def _take(self, words: Words) -> None:
        address = self._get(registers.DMA_ADDRESS)
        if address == 0:
            self._uploads, self._residents, self._upload_end = {}, {}, -1
        if address == self._upload_end:  # a further piece, since other lines lie between two jobs
            start = max(self._uploads)
            self._uploads[start] = np.append(self._uploads[start], words)
        else:
            self._uploads[address] = words
        self._upload_end = address + len(words) // (self._core.slices * self._core.geometry.line_words)

    def _give(self, count: int) -> Words:
        address = self._get(registers.DMA_ADDRESS)
        return next(job for job in self._residents.values() if job.sites_at == address).site_words()

    def _enqueue(self, words: Words) -> None:
        """A packet may end anywhere, in a program or in an entry."""
        count = len(words)
        if len(self._loose_words) or count % self._entry_words:
            words = np.append(self._loose_words, words)
            words, self._loose_words = np.split(words, [len(words) - len(words) % self._entry_words])
        code = words.view(np.uint32).reshape(-1, 2 * self._entry_words)
        if self._core.is_narrow:
            code = with_rounded_entries(code, self._core.fraction_bits)
        unrun = np.concatenate([self._unrun, code]) if len(self._unrun) else code
        programs, used, self._copies_due = whole_programs(unrun, self._copies_due)
        self._unrun = unrun[used:]

        def count_cycles() -> None:
            self.cycle = enqueue(self._state, code, count, self.cycle, self.cycle + self._latency)

        updates: dict[ResidentJob, int] = {}
        for first, end, start in programs.tolist():
            job = self._residents.get(start) or self._unpack(start, unrun[first])
            updates[job] = updates.get(job, 0) + (end - first) * job.cells
        sums = run_in_shares(unrun, programs, updates, self.threads, meanwhile=count_cycles)
        write_answers(unrun, programs, sums, self._answers, self._answered)
        self._answered += len(programs)

    def _unpack(self, start: int, opening: Code) -> ResidentJob:
        limit = self._get(registers.LINE_LIMIT)
        end = min((other for other in self._uploads | self._residents if other > start), default=limit)
        alignment = self._uploads.pop(start)
        self._residents[start] = resident_job(
            self._core, opening, alignment, end, limit, most_shares(self.threads)
        )
        return self._residents[start]
