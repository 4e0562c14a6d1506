"""The one run service: plan, queue, execute, ask and stop."""
