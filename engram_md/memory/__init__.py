"""The record: parse, validate and patch one memory. No I/O."""
