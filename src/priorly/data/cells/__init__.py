"""What written cells mean: numbers, dates and missing values, in files and in frames."""
