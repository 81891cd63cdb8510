"""Hot loops, one topic to a file. `priorly._runtime.compiling` says how they are written."""
