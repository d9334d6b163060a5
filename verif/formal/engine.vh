// What shell.vh assumes of an engine. The shell starts only an idle one.
reg f_may_be_busy;
always @(posedge clk) f_may_be_busy <= !rst && (start || busy);

always @* if (f_awake) begin
    assume (!(start && busy));
    busy_only_from_start: assert (f_may_be_busy || !busy);
    asks_only_while_busy: assert (busy || request_banks == 0);
end
