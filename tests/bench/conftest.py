from tests.bench.lab import at_keyboard, bench, make_lab  # noqa: F401
