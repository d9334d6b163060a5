// Term i goes to partial sum i mod DEPTH whatever the gaps, and the reduction takes a fixed time.
reg [$clog2(`DEPTH)-1:0] f_slot, f_saving;
reg [$clog2(`CYCLES)-1:0] f_since_last;
reg [`DEPTH-1:0] f_in_adder;
wire f_taken = valid && ready, f_due = f_in_adder[`DEPTH-1];

always @(posedge clk) begin
    f_in_adder <= {f_in_adder, f_taken};
    if (f_taken) f_slot <= f_slot == `DEPTH - 1 ? 0 : f_slot + 1;
    if (f_due) f_saving <= f_saving == `DEPTH - 1 ? 0 : f_saving + 1;
    if (f_since_last != 0 || (f_taken && last)) f_since_last <= f_since_last + 1;
    if (rst || f_since_last == `CYCLES - 1) {f_slot, f_saving, f_since_last} <= 0;
    if (rst) f_in_adder <= 0;
end

always @* if (f_awake) begin
    reads_in_turn: assert (!f_taken || read_slot == f_slot);
    saves_in_turn: assert (save == f_due && (!save || write_slot == f_saving));
    waits_for_reduction: assert (ready == (f_since_last == 0));
    finishes_on_time: assert (finished == (f_since_last == `CYCLES - 1));
end
