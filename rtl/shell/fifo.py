"""A small first-in, first-out queue."""

from phylocore.rtl.kit.circuit import Circuit, module
from phylocore.rtl.kit.signals import new_number, new_signal


@module
def fifo(c: Circuit, width: int, address_bits: int) -> None:
    """`out_data` shows the oldest word while `out_valid`. Each side moves a word when valid and ready."""
    in_valid, in_data, in_ready = c.input("in_valid"), c.input("in_data", width), c.output("in_ready")
    out_valid, out_data, out_ready = c.output("out_valid"), c.output("out_data", width), c.input("out_ready")
    words = [new_signal(width) for _ in range(1 << address_bits)]
    head, tail, second, after_tail = (new_number(address_bits) for _ in range(4))
    has_room = c.wire(1, "has_room", reset_value=1)
    c.assign(in_ready, has_room)

    @c.comb
    def show() -> None:
        second.next = head + 1
        after_tail.next = tail + 1
        out_data.next = words[head]

    @c.seq_no_reset
    def store() -> None:
        """Write at the tail."""
        if in_valid and in_ready:
            words[tail].next = in_data

    @c.seq
    def advance() -> None:
        """Move each pointer on its handshake. Both flags are registers, so no path runs through the queue."""
        if in_valid and in_ready:
            tail.next = after_tail
        if out_valid and out_ready:
            head.next = second
        out_valid.next = in_valid or (out_valid and not (out_ready and second == tail))
        has_room.next = (out_valid and out_ready) or (has_room and not (in_valid and after_tail == head))
