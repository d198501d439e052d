"""What the scheduler knows: nodes, jobs and shares, with the indexes that keep a cycle cheap."""
