"""The kinds of term that AutoBayes tries, one to a file. `base` states their contract."""
