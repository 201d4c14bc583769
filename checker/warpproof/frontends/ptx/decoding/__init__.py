"""From parsed PTX to the instructions that `simt` runs. `opcodes.DECODERS` has a row for each opcode."""
