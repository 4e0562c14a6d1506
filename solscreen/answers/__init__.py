"""What many titrations say together: pooled brackets, rankings and curves. Plain Python."""
