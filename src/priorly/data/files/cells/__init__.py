"""From what a cell says to its value: type inference, numbers, dates and levels."""
