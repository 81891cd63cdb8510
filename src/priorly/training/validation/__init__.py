"""Out-of-fold predictions that equal refitting, without reading any row twice."""
