"""Publishing the files of a run, all or none, on any store.

A run stages its files where no reader sees them (`staging`). Then it takes the root's lock, checks
what is there (`contents`), notes its plan in the lock's file (`journal`) and carries it out. Start
at `transaction`. Readers follow the journal through `listing`, `series` lets one writer commit many
times, and `job` spreads a run over many processes.
"""
