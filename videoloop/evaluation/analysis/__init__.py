"""From a batch's outcomes to its figures, tables and plots. Nothing here reads or writes a file."""
