"""A wide core's dispatcher: where it puts each entry in its step, and the programs that it refuses."""

from phylocore.rtl.spec.instructions import Source, block_order
from phylocore.rtl.stream.ports import Kind
from phylocore.rtl.stream.timing import timing
from verif.rtl.benches.dispatcher import CORE, LAYOUTS, Bench, bench_test
from verif.rtl.entries import senseless_wide_programs, step, wide_opening

TIP, MEMORY, CHIP = Source
# Each is a step's options, and the level of the stack that it uses.
STEPS = [
    ({"left_source": TIP, "right_source": MEMORY, "push": 1}, 0),
    ({"left_source": MEMORY, "right_source": TIP, "push": 1, "store": 1}, 1),
    ({"left_source": CHIP, "right_source": CHIP, "root": 1}, 1),
    ({"left_source": CHIP, "right_source": TIP, "root": 1, "last": 1}, 0),
]


def entries_and_orders(blocks, used_lines):
    """As the manual describes a step."""
    rows, mix = used_lines * CORE.memory.line_cells, False
    for options, level in STEPS:
        for i, j in block_order(blocks):
            fetches, completes, finishes = i == blocks - 1, i == j, i == j == 0
            own = {"store": options.get("store", 0) & completes, "last": options.get("last", 0) & finishes}
            sources = {side: options[side] if fetches else CHIP for side in ("left_source", "right_source")}
            order = own | sources | {flag: options.get(flag, 0) & completes for flag in ("push", "root")}
            order |= {"result_block": i, "child_block": j, "is_wide": blocks > 1, "fetches": fetches}
            order |= {"starts": j == (i + 1) % blocks, "completes": completes, "level": level}
            least = timing(CORE).turnaround if finishes else timing(CORE).block_turnaround
            order |= {"last_used_line": used_lines - 1, "wait": max(rows, least) - 2}
            order["loads"] = sum(source != CHIP for source in sources.values()) + own["last"]
            if order["root"]:
                order["mix"], mix = mix, True
            yield step(**options | own), order


@bench_test
async def each_entry_has_its_place_in_its_step(dut):
    bench = await Bench().start(dut)
    for blocks, lines, spare, tiles in (CORE.blocks, 24, 3, 1), (1, 4, 0, 1), (3, 4, 2, 1), (2, 64, 0, 2):
        entries, expected = zip(*entries_and_orders(blocks, lines - spare), strict=True)
        fields = {"last_block": blocks - 1, "tile_lines": lines, "spare_lines": spare, "tiles": tiles}
        bench.orders.clear()
        await bench.run([wide_opening(CORE, resent=1, **fields), *entries * tiles])
        orders = [LAYOUTS[kind].unpack(int(bits)) for kind, bits in bench.orders if kind == Kind.STEP]
        assert not bench.flags
        for number, (order, wanted) in enumerate(zip(orders, expected * tiles, strict=True)):
            found = {name: order[name] for name in wanted}
            assert found == wanted, f"entry {number} of {blocks} blocks gives {found}, not {wanted}"


@bench_test
async def senseless_wide_entries(dut):
    bench = await Bench().start(dut)
    for name, entries in senseless_wide_programs(CORE).items():
        assert await bench.flags_of(entries[:-1]) == set(), f"{name} is flagged too soon"
        await bench.run(entries[-1:])
        assert set(bench.flags) == {"bad_command"}, f"{name} gives {bench.flags}"
