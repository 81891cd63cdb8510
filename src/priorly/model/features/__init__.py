"""How raw columns become the codes and numbers that forms read. Like forms, these are data."""
