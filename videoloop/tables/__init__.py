"""`videoloop table`: the same questions, asked of each of many videos."""
