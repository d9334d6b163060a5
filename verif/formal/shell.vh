// The whole core with a free engine, under any traffic on the AXI ports.
(* hierconn *) wire \engine.rst , \engine.start , \engine.busy , \engine.request_write ;
(* hierconn *) wire [5:0] \engine.request_banks , \dma.request_banks ;
(* hierconn *) wire [31:0] \engine.request_low_address , \engine.request_high_address , \dma.request_address ;
(* hierconn *) wire \dma.busy , \dma.request_active , \dma.request_write ;
(* hierconn *) wire [431:0] \engine.request_data ;
(* hierconn *) wire [63:0] \dma.request_data ;

// What engine.vh proves of the real engines.
reg f_may_be_busy;
always @(posedge clk) f_may_be_busy <= !\engine.rst && (\engine.start || \engine.busy );
always @* if (f_awake) begin
    assume (f_may_be_busy || !\engine.busy );
    assume (\engine.busy || \engine.request_banks == 0);
end

// Watch any one bank.
(* anyconst *) wire [2:0] f_bank;
always @* assume (f_bank < 6);
wire [5:0] f_enables = {bank5_enable, bank4_enable, bank3_enable, bank2_enable, bank1_enable, bank0_enable};
wire [5:0] f_writes = {bank5_write, bank4_write, bank3_write, bank2_write, bank1_write, bank0_write};
wire [31:0] f_address = f_bank == 0 ? bank0_address : f_bank == 1 ? bank1_address : f_bank == 2 ? bank2_address
                      : f_bank == 3 ? bank3_address : f_bank == 4 ? bank4_address : bank5_address;
wire [431:0] f_line = {bank5_write_data, bank4_write_data, bank3_write_data, bank2_write_data, bank1_write_data, bank0_write_data};

wire f_dma_asks = \dma.request_active && \dma.request_banks [f_bank];
reg f_asked, f_asked_write, f_strayed;
reg [31:0] f_asked_address;
reg [71:0] f_asked_word;
(* hierconn *) wire \arbiter.bad_address ;
always @(posedge clk) begin
    f_asked <= !rst && (f_dma_asks || \engine.request_banks [f_bank]);
    f_asked_write <= f_dma_asks ? \dma.request_write : \engine.request_write ;
    f_asked_address <= f_dma_asks ? \dma.request_address
                     : f_bank < 3 ? \engine.request_low_address : \engine.request_high_address ;
    f_asked_word <= f_dma_asks ? \dma.request_data : \engine.request_data [72 * f_bank +: 72];
    f_strayed <= !rst && (f_strayed || \arbiter.bad_address );
end

always @* if (f_awake) begin
    one_command: assert (!(\engine.start && (\engine.busy || \dma.busy )) && !(\engine.busy && \dma.busy ));
    one_user: assert (!(\dma.request_active && \engine.request_banks != 0));
    in_range: assert (!f_enables[f_bank] || f_address < `DEPTH);
    as_asked: assert (!f_enables[f_bank] || (f_asked && f_address == f_asked_address && f_writes[f_bank] == f_asked_write));
    right_word: assert (!f_enables[f_bank] || f_line[72 * f_bank +: 72] == f_asked_word);
    never_dropped_silently: assert (!f_asked || f_enables[f_bank] || f_strayed || \arbiter.bad_address );
end
