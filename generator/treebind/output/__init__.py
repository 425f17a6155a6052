"""What a run leaves behind: the output folder, the report and the summary."""
