"""The pages that a paired browser sees."""
