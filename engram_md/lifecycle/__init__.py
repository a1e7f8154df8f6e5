"""Everything that changes memories. Each operation plans a Change and hands it to the gate."""
