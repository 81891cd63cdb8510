"""The few plain forms that a fitted part takes. Each scores and explains in one place.

| Form | Scores by | File |
|---|---|---|
| `Lookup`, `Curve` | A table of bins or levels; the same, interpolated | `lookup.py` |
| `Linear` | Cells times slopes | `linear.py` |
| `LinearInWords`, `SumOfWords` | Counts of terms times slopes | `words.py` |
| `DiagonalGaussian`, `JointGaussian` | A quadratic form | `quadratic.py` |
| `LinearDiscriminants`, `StudentMixture` | Quadratic forms, mixed and capped | `mixture.py` |
| `Trees` | The node at which a row ends in each tree | `trees.py` |
| `ObliviousTrees` | The same, where each depth asks one question | `oblivious.py` |
"""
