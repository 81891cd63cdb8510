"""Class-conditional likelihoods, one family to a file."""
