"""`make demo`: plays clouds through the encoder and the decoder, as processes of their own,
and checks what returns. The node tests start their processes in the same way."""
