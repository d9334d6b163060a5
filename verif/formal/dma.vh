// The banks cannot be stalled, so each answer must find room in the send queue.
(* hierconn *) wire \queue.in_valid , \queue.in_ready ;

always @* if (f_awake) always_room: assert (!\queue.in_valid || \queue.in_ready );
