"""Reading: sources, column selection and the entry points."""
