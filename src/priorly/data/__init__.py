"""Any input as typed batches: the schema, tables in memory, and files."""
