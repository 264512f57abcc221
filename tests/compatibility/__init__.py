"""What users of the first release rely on: its documented names, and the files that it wrote."""
