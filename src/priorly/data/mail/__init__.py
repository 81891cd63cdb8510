"""Mail and text files as rows. The package imports little, so that helpers start at once."""
