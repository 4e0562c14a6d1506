"""Options that take several values, as a shell's `--clear clear/*.jpg` hands them over."""

from typing import Any

from typer.core import TyperCommand


class ManyValues(TyperCommand):
    """An option whose metavar ends in `...` takes each word up to the next option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        greedy = {
            name
            for parameter in self.params
            if (parameter.metavar or "").endswith("...")
            for name in parameter.opts
        }
        spelt_out: list[str] = []
        option = ""
        for word in args:
            if word.startswith("-"):
                option = word
            elif option in greedy and spelt_out[-1] != option:
                spelt_out.append(option)
            spelt_out.append(word)
        return super().parse_args(ctx, spelt_out)
