"""What everything else stands on: compiling, threads, atomic files, stored records, display."""
