"""`explain`: a job's story in plain sentences, with the numbers."""
