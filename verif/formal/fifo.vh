// Count the words inside, and follow any one of them through the queue.
reg [$clog2(`DEPTH):0] f_count, f_ahead;
reg f_following;
reg [`WIDTH-1:0] f_word;
(* anyseq *) wire f_choose;
wire f_in = in_valid && in_ready, f_out = out_valid && out_ready;

always @(posedge clk) begin
    f_count <= f_count + f_in - f_out;
    if (f_following) begin
        f_ahead <= f_ahead - f_out;
        f_following <= !(f_out && f_ahead == 0);
    end else begin
        f_following <= f_in && f_choose;
        f_ahead <= f_count - f_out;
        f_word <= in_data;
    end
    if (rst) {f_count, f_following} <= 0;
end

always @* if (f_awake) begin
    no_overflow: assert (in_ready == (f_count < `DEPTH));
    no_loss: assert (out_valid == (f_count != 0));
    in_order: assert (!(f_following && f_ahead == 0) || out_data == f_word);
end
