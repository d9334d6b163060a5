// A card around the Verilated core: the clock loop, six SRAMs and the host's end of the buses.
// sim/verilated.py calls it through ctypes, once for each transaction.

#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "Vcore.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

namespace {

using Word = VlWide<3>;

// A single-ported SRAM. Its pages are only mapped once they are written.
class Sram {
public:
    Sram(size_t depth, size_t latency)
        : words_(static_cast<Word*>(std::calloc(depth, sizeof(Word))), std::free), answers_(latency) {}

    bool allocated() const { return words_ != nullptr; }

    // One clock edge. Returns the read data of the next cycle, which is junk unless it was asked for.
    const Word& clock(bool enable, bool write, size_t address, const Word& data) {
        if (enable && write) words_[address] = data;
        answers_[newest_] = enable && !write ? words_[address] : junk_;
        if (++newest_ == answers_.size()) newest_ = 0;
        return answers_[newest_];
    }

private:
    const Word junk_{{0xdeadbeef, 0x3badf00d, 0x5a}};
    std::unique_ptr<Word[], void (*)(void*)> words_;
    std::vector<Word> answers_;
    size_t newest_ = 0;
};

// Registers start with random bits, as nothing may depend on more than the reset gives.
VerilatedContext* new_context() {
    auto* context = new VerilatedContext;
    context->threads(1);
    context->randReset(2);
    context->randSeed(1);
    context->traceEverOn(VM_TRACE);
    return context;
}

}  // namespace

struct Card {
    std::unique_ptr<VerilatedContext> context{new_context()};
    Vcore core{context.get()};
    std::vector<Sram> banks;
    uint64_t cycle = 0, pace = 0, patience = 0, packet_start = 0;
#if VM_TRACE
    VerilatedVcdC trace;
#endif

    void settle(bool clock) {
        core.clk = clock;
        core.eval();
#if VM_TRACE
        trace.dump((2 * cycle + clock) * 500);
#endif
    }

    void tick() {
        settle(false);
        const bool powered = cycle > 0;
#define CLOCK(n) \
    banks[n].clock(powered && core.bank##n##_enable, core.bank##n##_write, core.bank##n##_address, core.bank##n##_write_data)
        const std::array<Word, 6> answers{CLOCK(0), CLOCK(1), CLOCK(2), CLOCK(3), CLOCK(4), CLOCK(5)};
        settle(true);
        core.bank0_read_data = answers[0];
        core.bank1_read_data = answers[1];
        core.bank2_read_data = answers[2];
        core.bank3_read_data = answers[3];
        core.bank4_read_data = answers[4];
        core.bank5_read_data = answers[5];
        ++cycle;
    }

    // No output of the core follows an input within a cycle, so each can be read before the edge.
    bool await(const CData& flag, uint64_t most_cycles) {
        for (; !flag && most_cycles; --most_cycles) tick();
        return flag;
    }

    bool handshake(const CData& flag) {
        const bool seen = await(flag, patience);
        tick();
        return seen;
    }

    void await_link(uint64_t word) {
        if (word == 0) packet_start = cycle;
        while (cycle < packet_start + word * pace / 256) tick();
    }
};

extern "C" {

Card* card_open(uint64_t depth, uint64_t latency, uint64_t pace, uint64_t patience, const char* waves) {
    auto card = std::make_unique<Card>();
    card->pace = pace;
    card->patience = patience;
    for (int bank = 0; bank < 6; ++bank)
        if (!card->banks.emplace_back(depth, latency).allocated()) return nullptr;
    Vcore& core = card->core;
#if VM_TRACE
    core.trace(&card->trace, 99);
    card->trace.open(waves);
#endif
    core.s_axil_awvalid = core.s_axil_wvalid = core.s_axil_arvalid = core.s_axis_tvalid = core.m_axis_tready = 0;
    core.s_axil_bready = core.s_axil_rready = 1;
    core.s_axil_wstrb = 0xf;
    core.rst = 1;
    card->tick();
    core.rst = 0;
    return card.release();
}

void card_close(Card* card) { delete card; }

uint64_t card_cycle(Card* card) { return card->cycle; }

void card_idle(Card* card, uint64_t cycles) {
    while (cycles--) card->tick();
}

bool card_run_to_interrupt(Card* card, uint64_t most_cycles) { return card->await(card->core.irq, most_cycles); }

bool card_write(Card* card, uint64_t address, uint64_t value) {
    Vcore& core = card->core;
    core.s_axil_awaddr = address;
    core.s_axil_wdata = value;
    core.s_axil_awvalid = core.s_axil_wvalid = 1;
    const bool taken = card->handshake(core.s_axil_awready);
    core.s_axil_awvalid = core.s_axil_wvalid = 0;
    return taken && card->handshake(core.s_axil_bvalid);
}

int64_t card_read(Card* card, uint64_t address) {
    Vcore& core = card->core;
    core.s_axil_araddr = address;
    core.s_axil_arvalid = 1;
    const bool taken = card->handshake(core.s_axil_arready);
    core.s_axil_arvalid = 0;
    if (!taken || !card->await(core.s_axil_rvalid, card->patience)) return -1;
    const int64_t value = core.s_axil_rdata;
    card->tick();
    return value;
}

bool card_send(Card* card, const uint64_t* words, uint64_t count, uint64_t first, bool ends) {
    Vcore& core = card->core;
    for (uint64_t index = 0; index < count; ++index) {
        card->await_link(first + index);
        core.s_axis_tdata = words[index];
        core.s_axis_tlast = ends && index + 1 == count;
        core.s_axis_tvalid = 1;
        const bool taken = card->handshake(core.s_axis_tready);
        core.s_axis_tvalid = 0;
        if (!taken) return false;
    }
    return true;
}

bool card_receive(Card* card, uint64_t* words, uint64_t count, uint64_t first) {
    Vcore& core = card->core;
    for (uint64_t index = 0; index < count; ++index) {
        if (!card->await(core.m_axis_tvalid, card->patience)) return false;
        card->await_link(first + index);
        words[index] = core.m_axis_tdata;
        core.m_axis_tready = 1;
        card->tick();
        core.m_axis_tready = 0;
    }
    return true;
}

}  // extern "C"
